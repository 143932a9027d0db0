"""Reflect a SPIR-V module that has been stripped, with the names that it had when it was compiled.

A tool may have changed the module too. So the final module says what there is, and a name is taken only from
something at the same place, with the same layout.
"""

from collections.abc import Callable, Iterator
from typing import TypeVar

from msgspec.structs import replace

from dxbuild.container.reflection import Member
from dxbuild.spirv import is_spirv
from dxbuild.spirv.reflection import (
    Descriptor,
    SpecializationConstant,
    SpirvReflection,
    StageVariable,
    reflect,
)

Named = TypeVar("Named", Descriptor, StageVariable, SpecializationConstant)


def reflect_with_names(data: bytes, compiled: bytes) -> SpirvReflection:
    final = reflect(data)
    if compiled == data or not is_spirv(compiled):
        return final
    first = reflect(compiled)
    named = replace(
        final,
        bindings=_named(final.bindings, first.bindings, _descriptor),
        push_constants=_named(final.push_constants, first.push_constants, _descriptor),
        shader_records=_named(final.shader_records, first.shader_records, _descriptor),
        inputs=_named(final.inputs, first.inputs, _variable),
        outputs=_named(final.outputs, first.outputs, _variable),
        patch_constants=_named(final.patch_constants, first.patch_constants, _variable),
        specialization_constants=_named(
            final.specialization_constants, first.specialization_constants, _constant
        ),
    )
    if final.complete or not all(each.name for each in named.bindings + named.push_constants):
        return named
    return replace(named, complete=first.complete, missing=first.missing)


def _named(
    final: tuple[Named, ...], first: tuple[Named, ...], combine: Callable[[Named, Named], Named | None]
) -> tuple[Named, ...]:
    """`combine` returns None unless its two arguments are the same thing."""
    unclaimed, result = list(first), []
    for item in final:
        for candidate in unclaimed if item.name is None else ():
            if combined := combine(item, candidate):
                unclaimed.remove(candidate)
                item = combined
                break
        result.append(item)
    return tuple(result)


def _descriptor(final: Descriptor, first: Descriptor) -> Descriptor | None:
    fields = ("space", "register", "count", "register_class", "descriptor_type", "element_type")
    if any(getattr(final, field) != getattr(first, field) for field in fields):
        return None
    if final.layout and first.layout:
        if not set(_numbers(final.layout.members or ())) <= set(_numbers(first.layout.members or ())):
            return None
    elif not final.layout and final.kind != first.kind and first.kind != "Counter":
        return None
    return replace(first, used_by=final.used_by)


def _numbers(members: tuple[Member, ...]) -> Iterator[tuple[int, int, str]]:
    for member in members:
        if member.scalar:
            yield member.offset, member.size, member.type
        yield from _numbers(member.members)


def _variable(final: StageVariable, first: StageVariable) -> StageVariable | None:
    named = replace(final, name=first.name, semantic=first.semantic, index=first.index)
    return named if named == first else None


def _constant(final: SpecializationConstant, first: SpecializationConstant) -> SpecializationConstant | None:
    return replace(final, name=first.name) if final.id == first.id else None
