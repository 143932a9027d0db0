"""One function's values, and what each is computed from. A variable in memory counts as one value."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from dxbuild.ir.text import GLOBAL, name_of, split

VALUE = re.compile(r'%(?:"[^"]*"|[-\w$.]+)')  # or a struct type, which nothing defines
_DEFINITION = re.compile(rf"^  ({VALUE.pattern}) = (.*)", re.M)
_STORE = re.compile(rf"^  store .* ({VALUE.pattern}), ptr ({VALUE.pattern})", re.M)
_CALL = re.compile(rf"^  (?:({VALUE.pattern}) = )?call [^@\n]*{GLOBAL}\((.*)", re.M)
_RETURN = re.compile(rf"^  ret .* ({VALUE.pattern})", re.M)
_ADDRESS = re.compile(rf"(?:getelementptr|bitcast) .*?ptr ({VALUE.pattern})")


class Call(NamedTuple):
    callee: str
    result: str
    arguments: list[list[str]]


class Flow:
    def __init__(self, body: str) -> None:
        """`body` is LLVM's text, from the parameters on."""
        self.parameters = [VALUE.findall(item)[-1:] for item in split(body.partition("\n")[0])]
        self.code: dict[str, str] = dict(_DEFINITION.findall(body))
        self.returned: list[str] = _RETURN.findall(body)
        self.calls = [
            Call(name_of(callee), result, [VALUE.findall(item) for item in split(arguments)])
            for result, callee, arguments in _CALL.findall(body)
            if not callee.startswith(("dx.op.", "llvm."))
        ]
        self._sources = {value: VALUE.findall(code) for value, code in self.code.items()}
        for value, address in _STORE.findall(body):
            for _ in range(8):  # the element of an element, and so on
                address = found[1] if (found := _ADDRESS.match(self.code.get(address, ""))) else address
            self._sources.setdefault(address, []).append(value)

    def behind(self, values: Iterable[str], stop: Callable[[str], object] = lambda code: False) -> set[str]:
        """Return `values` and all that they rest on. A value whose code `stop` accepts is not entered."""
        pending, found = list(values), set()
        while pending:
            if (value := pending.pop()) not in found and not stop(self.code.get(value, "")):
                found.add(value)
                pending += self._sources.get(value, ())
        return found

    def any_match(self, pattern: re.Pattern[str], values: Iterable[str]) -> bool:
        return any(pattern.match(self.code.get(value, "")) for value in values)
