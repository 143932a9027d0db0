"""A library's resources, structs and parameters, written out as lines of HLSL.

Two declarations agree if their lines are equal, and the lines that differ are the message.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from dxbuild.container import Container
from dxbuild.container.reflection import Binding, Member
from dxbuild.container.reflection.bindings import read_bindings
from dxbuild.container.reflection.layouts import Layouts, hlsl_name
from dxbuild.container.reflection.metadata import Type, read_module
from dxbuild.ir.metadata import Node, tagged
from dxbuild.link.model.mangling import prototype

Lines = tuple[str, ...]

_STRUCTS, _FUNCTIONS, _MATRIX = 0, 1, 2
_DIRECTIONS = {0: "", 1: "out ", 2: "inout "}
_ORDERS = {1: "row_major ", 2: "column_major "}
_QUALIFIERS = ("GloballyCoherent", "ReorderCoherent")
_LOST_BIT_FIELDS = "(bit fields)"
_NAME = re.compile(r"[\w:]+")


class Shapes:
    """None stands for members that were stripped from the library."""

    def __init__(self, container: Container, metadata: dict[str, Node]) -> None:
        part = "STAT" if "STAT" in container else "DXIL"
        module = read_module(container[part], part)
        self._bindings = {binding.name: binding for binding in read_bindings(module)}
        self._layouts = Layouts(module)
        self._structs: dict[str, list[Type]] = {}
        self._described: dict[str, dict[str, set[Lines]]] = {}
        annotated = _annotated_structs(module.named)
        for struct in annotated:
            if struct.name.startswith(("struct.", "class.")):
                self._structs.setdefault(hlsl_name(struct).partition("<")[0], []).append(struct)
        # The linker reads ILDB, which has all that STAT has, or else DXIL, which is usually stripped.
        self.reach_the_linker = "ILDB" in container or len(_annotated_structs(metadata)) >= len(annotated)
        self.has_structs = part == "STAT" or bool(self._structs)
        self._parameters = {
            function.name: annotations[1:]
            for node in metadata.get("dx.typeAnnotations", ())
            if node[0] == _FUNCTIONS
            for function, annotations in zip(node[1::2], node[2::2], strict=True)
        }
        self._members = {name: _buffer_lines(binding) for name, binding in self._bindings.items()}

    def members(self, resource: str) -> Lines | None:
        return self._members[resource]

    def head(self, resource: str, symbol: str) -> str:
        """Return the declaration up to its register, as in `globallycoherent RWTexture2D<float4> out[4]`."""
        binding = self._bindings[resource]
        qualifiers = "".join(f"{flag.lower()} " for flag in _QUALIFIERS if flag in binding.flags)
        type = prototype(symbol).result or binding.kind.lower()
        if binding.element_type and "norm " in binding.element_type:  # which mangling leaves out
            type = type.replace("<", f"<{binding.element_type.split()[0]} ", 1)
        return f"{qualifiers}{type} {resource}" + ("" if binding.count == 1 else f"[{binding.count or ''}]")

    def structs(self, function: str) -> dict[str, set[Lines]]:
        """Return the structs that `function` takes or returns. A linked library may have two of one name."""
        qualified, parameters, result = prototype(function)
        owner = qualified.rpartition("::")[0]  # a method's struct
        found: dict[str, set[Lines]] = {}
        for name in _NAME.findall(" ".join((owner, result, *(parameters or ())))):
            if name not in self._described:
                self._described[name] = {}
                for struct in self._structs.get(name, ()):
                    if (members := self._layouts.constants(struct)) is not None:
                        lines = tuple(_lines(members, offsets=False))
                        self._described[name].setdefault(hlsl_name(struct), set()).add(lines)
            found |= self._described[name]
        return found

    def parameters(self, function: str) -> Lines | None:
        """Return the parameters with what mangling leaves out: their direction, and a matrix's order."""
        types, annotations = prototype(function).parameters or (), self._parameters.get(function)
        if annotations is None:
            return None
        lines = []
        # `this` and a returned struct come first among the annotations.
        for type, (direction, tags, _) in zip(types[::-1], annotations[::-1], strict=False):
            matrix = tagged(tags).get(_MATRIX)
            # A matrix that is passed by value travels in one order, whatever its declaration says.
            order = _ORDERS.get(matrix[2], "") if matrix and (direction or "[" in type) else ""
            lines.append(f"{_DIRECTIONS.get(direction, '')}{order}{type.removeprefix('inout ')}")
        return tuple(lines[::-1])


def agree(ours: Sequence[str], theirs: Sequence[str]) -> bool:
    """A link forgets the names of bit fields, so against a linked library only the other members count."""
    if any(_LOST_BIT_FIELDS in line for line in (*ours, *theirs)):
        ours, theirs = (
            [line for line in lines if _LOST_BIT_FIELDS not in line and " : " not in line]
            for lines in (ours, theirs)
        )
    return ours == theirs


def _annotated_structs(metadata: Mapping[str, Sequence[Any]]) -> list[Any]:
    nodes = metadata.get("dx.typeAnnotations", ())
    return [struct for node in nodes if node[0] == _STRUCTS for struct in node[1::2]]


def _buffer_lines(binding: Binding) -> Lines | None:
    if binding.layout is None:
        return ()
    return None if binding.layout.members is None else tuple(_lines(binding.layout.members, offsets=True))


def _lines(members: Iterable[Member], prefix: str = "", *, offsets: bool) -> Iterator[str]:
    for member in members:
        order = f"{member.matrix_order} " if member.matrix_order else ""
        name = prefix + (member.name or _LOST_BIT_FIELDS) + "".join(f"[{length}]" for length in member.array)
        bits = f" : {member.bit_width}" if member.bit_width is not None else ""
        yield f"{order}{member.type} {name}{bits}" + (f" at byte {member.offset}" if offsets else "")
        yield from _lines(member.members, f"{name}.", offsets=offsets)
