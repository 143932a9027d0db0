"""Move one compile's warnings to another that has the same tokens on other lines.

An anchor ties a warning to the offset of its line in the token stream. Where a warning cannot be placed for
certain the answer is None, and the caller compiles.
"""

import bisect
import re

from msgspec.structs import replace

from dxbuild.diagnostics import Anchor, Diagnostic
from dxbuild.dxc.arguments import name_of
from dxbuild.dxc.compilation import Compilation
from dxbuild.dxc.text_key import tokens_of

_LINE = re.compile(rb'#line (\d+) "(.*)"')
_MACRO_NOTE = re.compile(r"expanded from macro '(\w+)'")
_NOWHERE, _IN_MACRO = -1, -2


class LineMap:
    """Where the lines of a preprocessed text came from."""

    def __init__(self, unit: Compilation, text: bytes) -> None:
        self._unit = unit
        self._places: dict[int, tuple[str, int]] = {}
        self._offsets: dict[str, dict[int, int]] = {}
        self._sources: dict[str, list[bytes]] = {}
        file, number, offset = unit.source, 1, 0
        for line in text.split(b"\n"):
            if found := _LINE.match(line):
                number, file = (
                    int(found[1]),
                    name_of(found[2].decode("unicode_escape").encode("latin-1").decode()),
                )
                continue
            if tokens := tokens_of(line):
                self._places[offset] = file, number
                self._offsets.setdefault(file, {}).setdefault(number, offset)
                offset += len(tokens)
            number += 1

    def anchor(self, warnings: list[Diagnostic]) -> tuple[Anchor, ...] | None:
        anchors = [self._anchor(found) for warning in warnings for found in (warning, *warning.notes)]
        return None if None in anchors else tuple(filter(None, anchors))

    def place(self, warnings: tuple[Diagnostic, ...], anchors: tuple[Anchor, ...]) -> list[Diagnostic] | None:
        placed, remaining = [], iter(anchors)
        for warning in warnings:
            moved = [self._move(found, next(remaining)) for found in (warning, *warning.notes)]
            if None in moved:
                return None
            head, *notes = filter(None, moved)
            placed.append(replace(head, notes=tuple(notes)))
        return placed

    def _anchor(self, found: Diagnostic) -> Anchor | None:
        if found.file is None or found.line is None:
            return Anchor(_NOWHERE)
        text = self._line(found.file, found.line)
        if text is None:
            return None
        if _MACRO_NOTE.match(found.message):
            return Anchor(_IN_MACRO, 0, text)
        numbers = sorted(self._offsets.get(found.file, ()))
        if not (index := bisect.bisect(numbers, found.line)):
            return None
        return Anchor(self._offsets[found.file][numbers[index - 1]], found.line - numbers[index - 1], text)

    def _move(self, found: Diagnostic, anchor: Anchor) -> Diagnostic | None:
        if anchor.offset == _NOWHERE:
            return found
        place = (
            self._definition(found, anchor) if anchor.offset == _IN_MACRO else self._places.get(anchor.offset)
        )
        if place is None or (text := self._line(place[0], place[1] + anchor.below)) is None:
            return None
        found = replace(found, file=place[0], line=place[1] + anchor.below)
        if text == anchor.text:
            return found
        # The line was spaced anew or gained a comment: find the same characters in it.
        wanted = b"".join(anchor.text[: found.column].split())
        same = re.match(b"".join(rb"\s*" + re.escape(bytes([byte])) for byte in wanted), text)
        if anchor.below or not found.column or not same:
            return None
        before = text[: same.end() - 1].decode(errors="replace").expandtabs()
        excerpt = f"{text.decode(errors='replace').expandtabs()}\n{' ' * len(before)}^"
        return replace(found, column=same.end(), detail=excerpt if found.detail else "")

    def _definition(self, note: Diagnostic, anchor: Anchor) -> tuple[str, int] | None:
        """Find a line of a macro, which is certain only if there is one definition and one such line."""
        macro = _MACRO_NOTE.findall(note.message)[0].encode()
        texts = (self._unit.text(found.name) or b"" for found in self._unit.inputs if not found.same_as)
        definitions = sum(len(re.findall(rb"#\s*define\s+%s\b" % macro, text)) for text in texts)
        lines = self._lines(note.file or "")
        if definitions != 1 or lines.count(anchor.text) != 1:
            return None
        return note.file or "", lines.index(anchor.text) + 1

    def _line(self, file: str, number: int) -> bytes | None:
        lines = self._lines(file)
        return lines[number - 1] if 0 < number <= len(lines) else None

    def _lines(self, file: str) -> list[bytes]:
        if file not in self._sources:
            self._sources[file] = (self._unit.text(file) or b"").splitlines()
        return self._sources[file]
