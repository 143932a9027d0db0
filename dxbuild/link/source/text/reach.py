"""Find what some names reach within one library, and which variables that code may change."""

import functools
import re
from collections.abc import Container, Iterable, Iterator

from dxbuild.hlsl import Kind, tokens_of
from dxbuild.hlsl.tokens import is_word
from dxbuild.link.source.text.unit import Item, Unit
from dxbuild.link.source.text.words import PURE_INTRINSICS

_ASSIGNS = re.compile(r"(?:[-+*/%&|^]|<<|>>)?=|\+\+|--")
_BUILT_IN = re.compile(
    r"(?:bool|u?int|half|float|double|min1\d\w+?)(?:\d\d_t)?(?:\d(?:x\d)?)?|if|while|switch"
)


class Reached:
    """The names of one library that have been reached so far."""

    def __init__(self, unit: Unit, uncalled: Container[str] = ()) -> None:
        self.unit = unit
        self._uncalled = uncalled  # methods not to take, although their names are used
        self.names: dict[str, None] = {}
        self.items: dict[Item, None] = {}
        self.words: set[str] = set()  # all that is in their text
        self._waiting: dict[str, list[str]] = {}  # methods that are called, by the struct that is not reached

    def add(self, names: Iterable[str] = (), items: Iterable[Item] = ()) -> list[str]:
        """Take these and all that they use. Return the names that are new."""
        new, pending = [], list(names)
        for item in items:
            pending += self._take(item)
        while pending:
            name = pending.pop()
            if name not in self.names and name in self.unit.named and name not in self._uncalled:
                self.names[name] = None
                new.append(name)
                pending += self._waiting.pop(name, ())
                for item in self.unit.named[name]:
                    pending += self._take(item)
        return new

    def _take(self, item: Item) -> Iterator[str]:
        if item in self.items:
            return
        self.items[item] = None
        yield from (*item.names, *item.mentions)
        for method in sorted((item.used - self.words) & self.unit.methods.keys()):
            for struct in self.unit.methods[method]:
                if struct in self.names:
                    yield f"{struct}.{method}"
                else:
                    self._waiting.setdefault(struct, []).append(f"{struct}.{method}")
        self.words |= item.used

    def may_change(self, state: Item) -> bool:
        """Say whether the reached code may write to the variable that `state` is or holds."""
        if state.kind is not Kind.VARIABLE or "groupshared" in state.declaration.specifiers:
            return True
        users = (item for item in self.items if item is not state and not item.used.isdisjoint(state.names))
        return any(_may_write(item, name) for item in users for name in state.names)


@functools.lru_cache(maxsize=1 << 14)
def _may_write(item: Item, name: str) -> bool:
    tokens = ["", *tokens_of(item.declaration.text), ""]
    calls: list[str] = []  # the word before each bracket that is open
    for index, token in enumerate(tokens):
        if token in ("(", "["):
            calls.append(tokens[index - 1] if token == "(" else "[")
        elif token in (")", "]") and calls:
            calls.pop()
        elif token == name and tokens[index - 1] != ".":
            start = index
            while tokens[start - 1] == "::":
                start -= 2 if is_word(tokens[start - 2]) else 1
            before, after = tokens[start - 1], tokens[_after_selectors(tokens, index)]
            if before in ("++", "--") or after == "(" or _ASSIGNS.fullmatch(after):
                return True
            # An argument, also with a cast or in brackets, may be an `out` one.
            if (
                before in ("(", ",", ")")
                and after in (")", ",")
                and calls
                and not _only_reads(item, calls[-1])
            ):
                return True
    return False


def _after_selectors(tokens: list[str], index: int) -> int:
    """Return the index of what follows `name.x[1].y`."""
    depth, index = 0, index + 1
    while index < len(tokens) - 1 and (depth or tokens[index] in (".", "[") or tokens[index - 1] == "."):
        depth += (tokens[index] == "[") - (tokens[index] == "]")
        index += 1
    return index


def _only_reads(item: Item, callee: str) -> bool:
    functions = item.unit.named.get(callee)
    if callee in item.unit.methods:
        return False
    if functions:
        return all(
            each.is_function and not any(parameter.direction for parameter in each.head.parameters)
            for each in functions
        )
    return callee in PURE_INTRINSICS or bool(_BUILT_IN.fullmatch(callee))
