"""Write a library's resources, structs and parameters out as lines of HLSL."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from dxbuild.container import Container
from dxbuild.container.reflection import Binding, Member
from dxbuild.container.reflection.bindings import read_bindings
from dxbuild.container.reflection.layouts import Layouts, hlsl_name
from dxbuild.container.reflection.metadata import Module
from dxbuild.link.model.library import LOST_BIT_FIELDS, Lines, Resource, Shapes
from dxbuild.link.model.mangling import prototype

_STRUCTS, _FUNCTIONS, _MATRIX = 0, 1, 2
_DIRECTIONS = {0: "", 1: "out ", 2: "inout "}
_ORDERS = {1: "row_major ", 2: "column_major "}
_QUALIFIERS = ("GloballyCoherent", "ReorderCoherent")
_NAME = re.compile(r"[\w:]+")


def read_shapes(
    container: Container, code: Module, described: Module, resources: Iterable[Resource], names: Iterable[str]
) -> Shapes:
    """`code` is the DXIL part, and `described` the STAT part if there is one. `names` are functions."""
    bindings = {binding.name: binding for binding in read_bindings(described)}
    structs = _structs(described)
    functions = [(function.symbol, annotations) for function, annotations in _annotated(code, _FUNCTIONS)]
    # The linker reads ILDB, which has all that STAT has, or else DXIL, which is usually stripped.
    in_code = len(_annotated(code, _STRUCTS)) >= len(_annotated(described, _STRUCTS))
    return Shapes(
        heads={each.name: _head(bindings[each.name], each) for each in resources},
        members={name or "": _buffer_lines(binding) for name, binding in bindings.items()},
        parameters={name: _parameters(code, name, annotations[1:]) for name, annotations in functions},
        structs={name: _passed(name, structs) for name in names},
        reach_the_linker="ILDB" in container or in_code,
        has_structs="STAT" in container or bool(structs),
    )


def _annotated(module: Module, kind: int) -> list[tuple[Any, Any]]:
    nodes = [node for node in module.named.get("dx.typeAnnotations", ()) if node[0] == kind]
    return [pair for node in nodes for pair in zip(node[1::2], node[2::2], strict=True)]


def _head(binding: Binding, resource: Resource) -> str:
    """Return the declaration up to its register, as in `globallycoherent RWTexture2D<float4> out[4]`."""
    qualifiers = "".join(f"{flag.lower()} " for flag in _QUALIFIERS if flag in binding.flags)
    type = prototype(resource.symbol).result or binding.kind.lower()
    if binding.element_type and "norm " in binding.element_type:  # which mangling leaves out
        type = type.replace("<", f"<{binding.element_type.split()[0]} ", 1)
    return f"{qualifiers}{type} {resource.name}" + ("" if binding.count == 1 else f"[{binding.count or ''}]")


def _structs(module: Module) -> dict[str, list[Lines]]:
    layouts = Layouts(module)
    found: dict[str, list[Lines]] = {}
    for struct, _ in _annotated(module, _STRUCTS):
        if struct.name.startswith(("struct.", "class.")):
            members = layouts.constants(struct)
            if members is not None:
                found.setdefault(hlsl_name(struct), []).append(tuple(_lines(members, offsets=False)))
    return found


def _passed(function: str, structs: dict[str, list[Lines]]) -> dict[str, list[Lines]]:
    """Return the structs that `function` takes or returns, and for a method its own."""
    qualified, parameters, result = prototype(function)
    names = _NAME.findall(" ".join((qualified.rpartition("::")[0], result, *(parameters or ()))))
    return {name: forms for name, forms in structs.items() if name.partition("<")[0] in names}


def _parameters(module: Module, function: str, annotations: list[Any]) -> Lines:
    """Return the parameters with what mangling leaves out: their direction, and a matrix's order."""
    types, lines = prototype(function).parameters or (), []
    # `this` and a returned struct come first among the annotations.
    for type, (direction, tags, _) in zip(types[::-1], annotations[::-1], strict=False):
        matrix = module.tags(tags).get(_MATRIX)
        # A matrix that is passed by value travels in one order, whatever its declaration says.
        order = _ORDERS.get(matrix[2], "") if matrix and (direction or "[" in type) else ""
        lines.append(f"{_DIRECTIONS.get(direction, '')}{order}{type.removeprefix('inout ')}")
    return tuple(lines[::-1])


def _buffer_lines(binding: Binding) -> Lines | None:
    if binding.layout is None:
        return ()
    return None if binding.layout.members is None else tuple(_lines(binding.layout.members, offsets=True))


def _lines(members: Iterable[Member], prefix: str = "", *, offsets: bool) -> Iterator[str]:
    for member in members:
        order = f"{member.matrix_order} " if member.matrix_order else ""
        name = prefix + (member.name or LOST_BIT_FIELDS) + "".join(f"[{length}]" for length in member.array)
        bits = f" : {member.bit_width}" if member.bit_width is not None else ""
        yield f"{order}{member.type} {name}{bits}" + (f" at byte {member.offset}" if offsets else "")
        yield from _lines(member.members, f"{name}.", offsets=offsets)
