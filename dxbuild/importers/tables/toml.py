"""Lay out a manifest's tables as TOML."""

import json
import re
from collections.abc import Mapping
from typing import Any

_FIRST_KEYS = ("source", "ignore", "define", "profile", "entry", "include", "defines", "axes", "permutations")
_WIDTH = 100


def table(path: list[str], keys: Mapping[str, Any]) -> str:
    """A list that is too long for a line gets one for each item, and a table becomes one of its own."""
    lines, below = [], []
    has_names = len(path) > 2 or path[0] == "axis"  # the user's names keep their order; our keys are sorted
    is_axis = path[:-1] == ["axis"] or path[2:-1] == ["permutations"]  # each named value keeps to one line
    for key in keys if has_names else sorted(keys, key=_rank):
        value = keys[key]
        line = f"{_key(key)} = {_value(value)}"
        if len(line) > _WIDTH and isinstance(value, list):
            lines += [f"{_key(key)} = [", *(f"    {_value(item)}," for item in value), "]"]
        elif len(line) > _WIDTH and isinstance(value, dict) and not is_axis:
            below.append(table([*path, key], value))
        else:
            lines.append(line)
    own = "\n".join([f"[{'.'.join(map(_key, path))}]", *lines, ""])
    return "\n".join([own, *below] if lines or not below else below)


def _rank(key: str) -> int:
    return _FIRST_KEYS.index(key) if key in _FIRST_KEYS else len(_FIRST_KEYS)


def _key(key: str) -> str:
    return key if re.fullmatch(r"[\w-]+", key, re.A) else _value(key)


def _value(value: Any) -> str:
    if isinstance(value, dict):
        pairs = ", ".join(f"{_key(key)} = {_value(inner)}" for key, inner in value.items())
        return f"{{ {pairs} }}" if pairs else "{}"
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
