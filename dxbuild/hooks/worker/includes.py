"""Work out which files another compiler read for a source, and which it would read if they appeared."""

import os
import posixpath
import re
from collections.abc import Callable, Iterable, Mapping

from dxbuild.errors import DxbuildError

_INCLUDE = re.compile(rb"""^(?:\xef\xbb\xbf)?[ \t]*\#[ \t]*include\b[ \t]*(?:["<]([^">\r\n]+)[">])?""", re.M)
_WORD = re.compile(r"(?:\\[ \t]|\S)+")
_ESCAPE = re.compile(r"\\([ \t#:\[\]])|(?<!^)\\(\\)|\$(\$)")  # a network path starts with two backslashes


def in_depfile(text: str) -> list[str]:
    """Return the prerequisites of all rules of a depfile, in Make's format."""
    names = []
    for rule in re.sub(r"\\\r?\n", " ", text).splitlines():
        # A drive's colon has no space after it.
        parts = re.split(r"(?<!\\):(?:\s|$)", rule, maxsplit=1)
        if len(parts) == 2 and not rule.startswith("#"):
            names += [_ESCAPE.sub(r"\1\2\3", word) for word in _WORD.findall(parts[1])]
    return list(dict.fromkeys(names))


def shadows(texts: Mapping[str, bytes | None], searched: list[str]) -> list[str]:
    """Return the names at which a new file might be found in place of one of `texts`.

    A depfile does not say how a header was asked for. So each name that could lead to it from a folder that
    is searched is tried in all the others.
    """
    folders = _folders(texts, searched)
    asked = {name for text in texts.values() for name in _included(text or b"") if name and ".." in name}
    for header in list(texts)[1:]:
        for folder in folders:
            prefix = "" if folder == "." else folder + "/"
            if header.startswith(prefix) and not header[len(prefix) :].startswith(("../", "/")):
                asked.add(header[len(prefix) :])
    return [posixpath.join(folder, name) for name in sorted(asked) for folder in folders]


def follow_lines(source: str, searched: list[str], text_of: Callable[[str], bytes | None]) -> None:
    """Call `text_of` for each file that an #include line may mean, whatever the conditions around it."""
    texts = {source: text_of(source) or b""}
    tried, asked, unread = {source}, set[str](), [source]
    while unread:
        for includer in unread:
            included = _included(texts[includer])
            if None in included:
                remedy = "have the compiler write a depfile"
                raise DxbuildError("an #include of a macro cannot be followed", remedy=remedy, file=includer)
            asked.update(filter(None, included))
        folders = _folders(texts, searched)
        names = {posixpath.normpath(posixpath.join(folder, name)) for name in asked for folder in folders}
        found = {name: text for name in sorted(names - tried) if (text := text_of(name)) is not None}
        tried |= names
        texts |= found
        unread = list(found)


def _included(text: bytes) -> list[str | None]:
    """Return the name in each #include line, or None where it has a macro."""
    return [os.fsdecode(name).replace("\\", "/") or None for name in _INCLUDE.findall(text)]


def _folders(files: Iterable[str], searched: list[str]) -> list[str]:
    """Compilers look beside each includer, in the include folders, and some in the working folder."""
    return list(dict.fromkeys([*(posixpath.dirname(name) or "." for name in files), *searched, "."]))
