"""How a manifest picks functions: by name, by signature, by wildcard, or all entry points."""

import re
from collections.abc import Iterable

from dxbuild.errors import did_you_mean
from dxbuild.link.model.mangling import Prototype, bare_name, prototype, signature

ENTRY_POINTS = "[shader]"

_TOKEN = re.compile(r"\w+|\S")
# Other spellings of what `signature` prints.
_SPELLINGS = {"in": "", "const": "", "void": "", "out": "inout", "dword": "uint"}
_SIZED = re.compile(r"(?:float16|float32|float64|int32|uint32)_t")
_UNSIZED = {
    "float16_t": "half", "float32_t": "float", "float64_t": "double", "int32_t": "int", "uint32_t": "uint",
}  # fmt: skip


def match(pattern: str, symbol: str) -> str | None:
    """Return what the first `*` of `pattern` stands for in `symbol` (or ""), or None if it does not match."""
    return match_prototype(pattern, prototype(symbol))


def match_prototype(pattern: str, function: Prototype) -> str | None:
    wanted, opening, rest = pattern.partition("(")
    name, parameters, _ = function
    if opening and (parameters is None or _tokens(rest) != _tokens(", ".join(parameters) + ")")):
        return None
    wanted = wanted.strip()
    name = f"::{name}" if wanted.startswith("::") else name if "::" in wanted else name.rpartition("::")[2]
    return _glob(wanted, name)


def nearest(pattern: str, symbols: Iterable[str]) -> str | None:
    """Return a remedy for a pattern that matched none of `symbols`, if one of them is near."""
    symbols = list(symbols)
    name = pattern.partition("(")[0].strip().rpartition("::")[2]
    if overloads := sorted(f"'{signature(symbol)}'" for symbol in symbols if bare_name(symbol) == name):
        return f"did you mean {' or '.join(overloads)}?"
    return did_you_mean(name, [bare_name(symbol) for symbol in symbols])


def _glob(pattern: str, name: str) -> str | None:
    first, *others = pattern.split("*")
    if not others:
        return "" if name == first else None
    *middles, last = others
    if len(name) < len(first) + len(last) or not name.startswith(first) or not name.endswith(last):
        return None
    inner = rest = name[len(first) : len(name) - len(last)]
    for middle in middles:
        if middle not in rest:
            return None
        rest = rest[rest.index(middle) + len(middle) :]
    return inner[: inner.index(middles[0])] if middles else inner


def _tokens(parameters: str) -> list[str]:
    words = _TOKEN.findall(_SIZED.sub(lambda found: _UNSIZED[found[0]], parameters))
    return [word for word in (_SPELLINGS.get(word, word) for word in words) if word]
