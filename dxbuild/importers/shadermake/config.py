"""Read a ShaderMake config: follow its conditions, and expand each line's {a,b} groups."""

import itertools
import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dxbuild.errors import DxbuildError, ManifestError
from dxbuild.importers.shadermake.options import PER_LINE, Given

MAX_PERMUTATIONS = 250_000
_STAGES = ("vs", "ps", "gs", "hs", "ds", "cs", "ms", "as", "lib")
_UNCOMMENTED = re.compile(r'(?:"[^"]*"?|(?!(?<!\S)//).)*')
_WORD = re.compile(r'(?:"[^"]*"?|[^ "])+')


class Remarks(NamedTuple):
    """What reading a config has met, each with its line."""

    warnings: list[tuple[int, str]]
    conditions: list[tuple[int, str]]  # what each #ifdef tests


class Line(NamedTuple):
    """One permutation."""

    number: int
    source: str
    given: Given


def read_config(data: bytes, file: str, defines: Sequence[str], remarks: Remarks) -> Iterator[Line]:
    """`defines` are the command line's, as written: `#ifdef X` is not met by `-D X=1`."""
    if b"\0" in data:
        raise ManifestError("the config is not UTF-8", remedy="save it as UTF-8", file=file)
    count, groups = 0, []
    for number, text in _active_lines(data.decode("utf-8-sig", "replace"), file, defines, remarks):
        pieces = re.split(r"\{([^{}]*)\}", text)
        if any("{" in piece for piece in pieces):
            remedy = "close each group before the next; they do not nest"
            raise ManifestError("a '{' has no '}'", remedy=remedy, file=file, line=number)
        choices = [piece.split(",") if index % 2 else [piece] for index, piece in enumerate(pieces)]
        if (count := count + math.prod(map(len, choices))) > MAX_PERMUTATIONS:
            message = f"the config has more than {MAX_PERMUTATIONS:,} permutations"
            raise ManifestError(message, remedy="split it, or drop some values", file=file, line=number)
        groups.append((number, choices))
    for number, choices in groups:
        try:
            yield from (_parse(number, "".join(picked)) for picked in itertools.product(*choices))
        except DxbuildError as error:
            raise ManifestError(error.message, remedy=error.remedy, file=file, line=number) from None


def _active_lines(
    text: str, file: str, defines: Sequence[str], remarks: Remarks
) -> Iterator[tuple[int, str]]:
    active = [True]
    for number, written in enumerate(re.split(r"\r\n?|\n", text), 1):
        line = " ".join(_UNCOMMENTED.findall(written)[0].split())
        directive, _, condition = re.sub(r"^# ", "#", line).partition(" ")
        if directive == "#ifdef" or (directive == "#if" and condition in ("0", "1")):
            active.append(active[-1] and condition in (defines if directive == "#ifdef" else ["1"]))
            if directive == "#ifdef":
                remarks.conditions.append((number, condition))
        elif directive in ("#else", "#endif"):
            if len(active) == 1:  # ShaderMake builds such a config
                remarks.warnings.append((number, f"this {directive} has no #if, and is ignored"))
            elif directive == "#else":
                active[-1] = active[-2] and not active[-1]
            else:
                active.pop()
        elif active[-1] and line.startswith("#"):
            remedy = "a config has #ifdef NAME, #if 0, #if 1, #else and #endif; a comment starts with //"
            raise ManifestError(f"unknown directive '{line}'", remedy=remedy, file=file, line=number)
        elif active[-1] and line:
            yield number, line


def _parse(number: int, text: str) -> Line:
    source, *words = [bare for word in _WORD.findall(text) if (bare := word.replace('"', ""))] or [""]
    given = Given(words, PER_LINE)
    if given.others:
        raise ManifestError(f"'{given.others[0]}' is not an option", remedy="put text with spaces in quotes")
    if given["profile"] not in _STAGES:
        fault = f"'{given['profile']}' is not a stage" if given["profile"] else "the line has no stage"
        raise ManifestError(fault, remedy=f"give -T and one of {', '.join(_STAGES)}")
    return Line(number, source, given)
