"""Tell where a source uses macros. Tokens that warn when written out may not when a macro gives them.

A piece's form is a digest of those of its source lines that preprocessing changed, or empty if none were.
"""

import codecs
import re
from collections.abc import Mapping
from functools import cached_property, lru_cache

from dxbuild.dxc.arguments import name_in_mark
from dxbuild.dxc.shortcuts import has_misleading_macro
from dxbuild.hlsl.pieces import Pieces, digest
from dxbuild.hlsl.tokens import encode

_SPACE = b" \t\f\v"
_COMMENT = re.compile(rb"""("(?:\\.|[^"\\\n])*+"?)|//[^\r\n]*|/\*(?s:.*?)(?:\*/|\Z)""")
_LINE_DIRECTIVE = re.compile(rb"#(?:line)?(?:\d|(?<=line))")
_line_digest = lru_cache(maxsize=64)(digest)  # a line may hold thousands of declarations


class SourceFile:
    """One file's text. Equal text gives the same object, through `source_file`."""

    def __init__(self, text: bytes) -> None:
        self.text = text
        code = _COMMENT.sub(_without_comment, text.removeprefix(codecs.BOM_UTF8))
        self.misleads = has_misleading_macro(code)
        self.squeezed = code.translate(None, _SPACE).splitlines()  # each line, without comments and spaces
        # With `#line`, a place in the preprocessed text no longer says where the tokens came from.
        self.renumbers = any(_LINE_DIRECTIVE.match(line) for line in self.squeezed if line[:1] == b"#")

    @cached_property
    def lines(self) -> list[bytes]:
        return self.text.splitlines()

    @cached_property
    def digest(self) -> bytes:
        return digest(*filter(None, self.squeezed))


source_file = lru_cache(maxsize=1024)(SourceFile)


def _without_comment(found: re.Match[bytes]) -> bytes:
    return found[1] or b"\n" * found[0].count(b"\n")


def forms_of(pieces: Pieces, sources: Mapping[str, SourceFile], elsewhere: bytes) -> list[bytes]:
    """Return the form of each piece. `elsewhere` stands for any line of a file that renumbers its lines."""
    files = tuple([sources.get(name_in_mark(file)) for file in pieces.files])
    if all(file and not file.renumbers for file in files):
        elsewhere = b""
    return _forms(pieces, files, elsewhere)


@lru_cache(maxsize=1 << 12)
def _forms(pieces: Pieces, files: tuple[SourceFile | None, ...], elsewhere: bytes) -> list[bytes]:
    written = {
        name: file.squeezed if file and not file.renumbers else []
        for name, file in zip(pieces.files, files, strict=True)
    }
    forms = []
    for piece in pieces.all:
        changed = []
        for file, number, text in piece.lines():
            lines, result = written.get(file, ()), encode(text).translate(None, _SPACE)
            if not 0 < number <= len(lines):
                changed.append(elsewhere)
            elif lines[number - 1] != result:
                changed += (_line_digest(lines[number - 1]), result)
        forms.append(digest(*changed) if changed else b"")
    return forms
