"""A module's named metadata as nested tuples. llvmlite has no API for it, but prints it."""

import re
from typing import Any, NamedTuple

from dxbuild.ir.text import GLOBAL, name_of, split, unescape

Node = tuple[Any, ...]

_NODE = re.compile(r"^!([\w.]+) = (?:distinct )?!\{(.*)\}$", re.M)
_INTEGER = re.compile(r"i\d+ (-?\d+|true|false)")
_GLOBAL = re.compile(GLOBAL)
_STRUCT = re.compile(r'%("[^"]*"|[-\w$.]+) undef')


class Global(NamedTuple):
    """An operand that is a function or a variable."""

    name: str


class Struct(NamedTuple):
    """An operand that stands for a struct type."""

    name: str


def read_metadata(text: str) -> dict[str, Node]:
    """Operands are tuples, None, int, str, bytes, `Global` or `Struct`. Any other is left as its text."""
    bodies = dict(_NODE.findall(text))
    nodes: dict[str, Node] = {}

    def node(name: str) -> Node:
        if name not in nodes:
            nodes[name] = ()  # ends a cycle
            nodes[name] = tuple(map(operand, split(bodies.get(name, ""))))
        return nodes[name]

    def operand(text: str) -> Any:
        if text.startswith("!"):
            return name_of(text[1:]) if text[1] == '"' else node(text[1:])
        if found := _INTEGER.fullmatch(text):
            return int({"true": "1", "false": "0"}.get(found[1], found[1]))
        if found := _STRUCT.fullmatch(text):
            return Struct(name_of(found[1]))
        if text.endswith('"'):
            kind, _, quoted = text.partition('"')
            if kind.endswith("i8] c"):
                return unescape(quoted[:-1])
        if found := _GLOBAL.search(text):
            return Global(name_of(found[1]))
        return None if text == "null" else text

    return {name: node(name) for name in bodies if not name.isdigit()}


def tagged(node: Node | None) -> dict[int, Any]:
    """Read one of DXIL's lists of alternating tags and values."""
    return dict(zip(node[::2], node[1::2], strict=False)) if node else {}
