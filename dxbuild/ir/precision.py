"""Where `precise` values enter and leave a function.

DXC marks all that a `precise` value is computed from: arithmetic loses its `fast` flag, and calls get
`!dx.precise`. It cannot see into another library, so the marks end at parameters and calls.
"""

import functools
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from dxbuild.ir.text import GLOBAL, name_of, split

_VALUE = re.compile(r'%(?:"[^"]*"|[-\w$.]+)')
_DEFINITION = re.compile(rf"^  ({_VALUE.pattern}) = (.*)", re.M)
_STORE = re.compile(rf"^  store .* ({_VALUE.pattern}), ptr ({_VALUE.pattern})", re.M)
_CALL = re.compile(rf"^  (?:({_VALUE.pattern}) = )?call [^@\n]*{GLOBAL}\((.*)", re.M)
_RETURN = re.compile(rf"^  ret .* ({_VALUE.pattern})", re.M)
_ADDRESS = re.compile(rf"(?:getelementptr|bitcast) .*?ptr ({_VALUE.pattern})")
_ARITHMETIC = r"f(?:add|sub|mul|div|rem) "
_STRICT = re.compile(rf"= {_ARITHMETIC}(?!fast)")
_LOOSE = re.compile(
    rf"{_ARITHMETIC}fast|call .*@dx\.op\.(?:unary|binary|tertiary|dot\d)\.f(?!.*!dx\.precise)"
)


class _Call(NamedTuple):
    callee: str
    result: str
    arguments: list[list[str]]


class Flow:
    """One function's values and what each is computed from. A variable in memory counts as one value."""

    def __init__(self, body: str) -> None:
        self._parameters = [_VALUE.findall(item)[-1:] for item in split(body.partition("\n")[0])]
        self._code: dict[str, str] = dict(_DEFINITION.findall(body))
        self._sources = {value: _VALUE.findall(code) for value, code in self._code.items()}
        for value, address in _STORE.findall(body):
            for _ in range(8):  # the element of an element, and so on
                address = found[1] if (found := _ADDRESS.match(self._code.get(address, ""))) else address
            self._sources.setdefault(address, []).append(value)
        self._returned = _RETURN.findall(body)
        self._calls = [
            _Call(name_of(callee), result, [_VALUE.findall(item) for item in split(arguments)])
            for result, callee, arguments in _CALL.findall(body)
            if not callee.startswith(("dx.op.", "llvm."))
        ]

    @functools.cached_property
    def precise_calls(self) -> list[str]:
        """The functions whose result a precise value rests on."""
        return [call.callee for call in self._calls if "!dx.precise" in self._code.get(call.result, "")]

    @functools.cached_property
    def precise_parameters(self) -> set[int]:
        marked = [value for value, code in self._code.items() if _is_marked(f"= {code}")]
        needed = self._behind(marked)
        # A few intrinsics leave out `fast` by themselves, and then what they rest on is not marked.
        if self._any_loose(needed):
            return set()
        return {index for index, names in enumerate(self._parameters) if not needed.isdisjoint(names)}

    @functools.cached_property
    def result(self) -> tuple[bool, list[str]]:
        """Whether the result rests on arithmetic that is not precise, and the calls that it rests on."""
        behind = self._behind(self._returned)
        return self._any_loose(behind), [call.callee for call in self._calls if call.result in behind]

    def passes_loose(self, callee: str, parameters: set[int]) -> bool:
        """Say whether one of these arguments of `callee` rests on arithmetic that is not precise."""
        return self._any_loose(self._behind(self._arguments(callee, parameters)))

    def _arguments(self, callee: str, parameters: set[int]) -> Iterator[str]:
        for call in self._calls:
            for index, values in enumerate(call.arguments if call.callee == callee else ()):
                yield from values if index in parameters else ()

    def _behind(self, values: Iterable[str]) -> set[str]:
        pending, found = list(values), set()
        while pending:
            if (value := pending.pop()) not in found:
                found.add(value)
                pending += self._sources.get(value, ())
        return found

    def _any_loose(self, values: set[str]) -> bool:
        return any(_LOOSE.match(self._code.get(value, "")) for value in values)


def _is_marked(code: str) -> bool:
    return "!dx.precise" in code or bool(_STRICT.search(code))


has_marks = functools.lru_cache(maxsize=4096)(_is_marked)  # a quick test that spares most functions a `Flow`
flow_of = functools.lru_cache(maxsize=256)(Flow)
