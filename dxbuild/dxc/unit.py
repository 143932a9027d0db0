"""Run DXC on one source, serving its includes and recording every name that it tries."""

import codecs
import re
from collections.abc import Sequence
from functools import lru_cache

from msgspec.structs import replace

from dxbuild.dxc import diagnostics, sources
from dxbuild.dxc.inputs import File, Inputs, Read, inputs_of
from dxbuild.dxc.library import Dxc, Outcome
from dxbuild.errors import DxbuildError

_BINARY_INPUT = re.compile(r"-(?:setrootsignature|setprivate|import-binding-table)(.*)")
_ESCAPED = re.compile(r"~u([0-9a-f]+)~")
_MAX_SPELLINGS = 999


def option_values(pattern: re.Pattern[str], arguments: Sequence[str]) -> list[str]:
    """Return the values of the options that match, whether joined to them or separate."""
    pairs = zip(arguments, [*arguments[1:], ""], strict=True)
    return [found[1] or following for word, following in pairs if (found := pattern.fullmatch(word))]


def _escape(argument: str) -> str:
    """DXC garbles arguments that are not ASCII. The include handler undoes this."""
    return re.sub(r"[^\0-\x7f]|~(?=u)", lambda found: f"~u{ord(found[0]):x}~", argument)


@lru_cache(maxsize=1 << 14)
def name_of(spelling: str) -> str:
    """Return our name for a file that DXC spells in its own way."""
    name = _ESCAPED.sub(lambda found: chr(int(found[1], 16)), spelling).replace("\\", "/")
    lead = "//" if name.startswith("//") else "/" if name.startswith("/") else ""
    return lead + "/".join(part for part in name.split("/") if part not in ("", "."))


@lru_cache(maxsize=512)
def _prepared(name: str, data: bytes) -> tuple[bytes, bool]:
    text = sources.as_utf8(name, data)
    return text, sources.has_pragma_once(text)


class Unit:
    """A source with its arguments. `guarded` is set once a `#pragma once` file is reached a second time."""

    def __init__(self, dxc: Dxc, source: str, arguments: Sequence[str], read: Read, guarded: bool = False) -> None:
        self.source = source
        self.arguments = arguments
        self.guarded = guarded
        self.binary_inputs = [name_of(name) for name in option_values(_BINARY_INPUT, arguments)]
        self._dxc = dxc
        self._read = read
        self._files: dict[str, File | None] = {}
        self._tried: dict[str, None] = {}
        self._served: set[str] = set()
        self._spellings = 0

    @property
    def inputs(self) -> Inputs:
        """What the last run tried, the source first."""
        return inputs_of((name, self._files.get(name)) for name in self._tried)

    def text(self, name: str) -> bytes | None:
        """Return a source file that a run has read."""
        file = self._files.get(name)
        return None if file is None or name in self.binary_inputs else _prepared(name, file.data)[0]

    def run(self, extra: Sequence[str] = (), tail: bytes = b"") -> Outcome:
        """Compile the source followed by `tail`. Raises DxbuildError for a file that cannot be used."""
        was_guarded = self.guarded
        self._tried, self._served, self._spellings = {}, set(), 0
        text = self._serve(self.source)
        if text is None:
            raise DxbuildError("the source file is gone", remedy="restore it", file=self.source)
        if not text.removeprefix(codecs.BOM_UTF8).strip():
            raise DxbuildError("the source file is empty", remedy="check that it was saved", file=self.source)
        for name in self.binary_inputs:
            self._serve(name)
        arguments, wide_defines = _ascii_arguments(self.arguments)
        if wide_defines:
            text = sources.with_defines(text, wide_defines)
        source = _escape(self.source)
        source = f"./{source}" if source.startswith(("-", "@")) else source
        outcome = self._dxc.compile(text + tail, [*arguments, *extra, source], self._include)
        return outcome if self.guarded == was_guarded else self.run(extra, tail)

    def diagnostics(self, outcome: Outcome) -> list[diagnostics.Diagnostic]:
        if outcome.ok and not outcome.log:
            return []
        return [self._named(found) for found in diagnostics.parse(outcome.log, failed=not outcome.ok)]

    def _named(self, found: diagnostics.Diagnostic) -> diagnostics.Diagnostic:
        if found.message.endswith("file not found"):
            limited = f"DXC opens at most {_MAX_SPELLINGS} include files in one compile: merge some"
            remedy = limited if self._spellings >= _MAX_SPELLINGS else "add its folder to `include`"
            found = replace(found, remedy=remedy)
        file = None if found.file in (None, "<built-in>", "<command line>") else name_of(found.file)
        if file is None:
            found = replace(found, line=None, column=None)
        return replace(found, file=file, notes=tuple(map(self._named, found.notes)))

    def _include(self, spelling: str) -> bytes | None:
        text = self._serve(name_of(spelling))
        self._spellings += text is not None
        return text

    def _serve(self, name: str) -> bytes | None:
        self._tried[name] = None
        if name not in self._files:
            self._files[name] = self._read(name)
        file = self._files[name]
        if file is None or name in self.binary_inputs:
            return file and file.data
        text, once = _prepared(name, file.data)
        if once and file.identity in self._served and not self.guarded:
            self.guarded = True
        self._served.add(file.identity)
        if not (once and self.guarded):
            return text
        first = next(n for n in self._tried if (f := self._files[n]) and f.identity == file.identity)
        return sources.with_guard(text, first)


def _ascii_arguments(arguments: Sequence[str]) -> tuple[Sequence[str], list[str]]:
    """Return arguments that DXC reads rightly, and the defines that have to go into the source."""
    joined = "".join(arguments)
    if joined.isascii() and "~u" not in joined:
        return arguments, []
    plain: list[str] = []
    defines: list[str] = []
    words = iter(arguments)
    for word in words:
        if not word.startswith("-D"):
            plain.append(_escape(word))
        elif (define := word[2:] or next(words, "")).isascii():
            plain += ["-D", define]
        else:
            defines.append(define)
    return plain, defines
