"""Sort the free-text DXC arguments of another tool into what a manifest has keys for, and the rest."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from dxbuild.errors import ManifestError
from dxbuild.project.flags import check_flags
from dxbuild.project.locations import Location

# Each of these has a value, which may be joined to it.
_VALUED = re.compile(
    r"[-/](D|I|T|E|Vn|F(?:re|rs|sh|[ocdehx])|exports|setrootsignature|setprivate|import-binding-table)(.*)"
)
_INPUTS = ("setrootsignature", "setprivate", "import-binding-table")


@dataclass
class Arguments:
    flags: list[str] = field(default_factory=list)
    defines: list[str] = field(default_factory=list)
    include: list[str] = field(default_factory=list)
    named: dict[str, list[str]] = field(default_factory=dict)  # the values of -T, -E, -Fo and the like
    refused: list[str] = field(default_factory=list)


def split_words(text: str) -> list[str]:
    """Split at spaces. Double quotes group. A backslash escapes a quote, unless it ends a quoted folder."""
    words = re.findall(r'(?:\\"|"(?:\\"(?=\S)|[^"])*"?|[^\s"])+', text)
    pieces = re.compile(r'\\(")|"((?:\\"(?=.)|[^"])*)"?')
    return [pieces.sub(lambda found: found[1] or found[2].replace('\\"', '"'), word) for word in words]


def sort_arguments(text: str, locate: Callable[[str], str]) -> Arguments:
    """`locate` turns a path among the arguments into the project's name for it."""
    found, words = Arguments(), split_words(text)[::-1]
    while words:
        word = words.pop()
        if not (valued := _VALUED.fullmatch(word)):
            option = [word]
            while words and not words[-1].startswith(("-", "/")):
                option.append(words.pop())
            try:
                found.flags += check_flags(option, Location()) if word[1:] != "nologo" else ()
            except ManifestError:
                found.refused.append(" ".join(option))
        elif not (value := valued[2] or (words.pop() if words else "")):
            found.refused.append(word)
        elif valued[1] == "D":
            found.defines.append(value)
        elif valued[1] == "I":
            found.include.append(locate(value))
        elif valued[1] in _INPUTS:
            found.flags += [f"-{valued[1]}", locate(value)]
        else:
            found.named.setdefault(valued[1], []).append(value)
    return found


def macros(defines: Iterable[str]) -> dict[str, str]:
    """Read `NAME` and `NAME=value` as DXC does: the first is 1, and the last of one name wins."""
    return {name: value if equals else "1" for name, equals, value in (d.partition("=") for d in defines)}


def embedding(flags: list[str]) -> list[str]:
    """With -Zi and nowhere to put a PDB, the dxc program embeds it. The library must be told to."""
    return ["-Qembed_debug"] if "-Zi" in flags and not {"-Qembed_debug", "-Qstrip_debug"} & {*flags} else []
