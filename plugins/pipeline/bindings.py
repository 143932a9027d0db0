"""Check two stages' resources that have the same register, and so get the same descriptor."""

from math import inf

from dxbuild.container.root_check import register_text

from .interface import Field, Problem, Resource

_APART = "declare it once for both, or give one another register"
# One combined descriptor serves any of these.
_COMBINABLE = {"SAMPLED_IMAGE", "SAMPLER", "COMBINED_IMAGE_SAMPLER"}
_HLSL_KINDS = {
    "CBuffer": "cbuffer",
    "TBuffer": "tbuffer",
    "RawBuffer": "ByteAddressBuffer",
    "TypedBuffer": "Buffer",
    "Sampler": "SamplerState",
    "SamplerComparison": "SamplerComparisonState",
}


def share_a_slot(format: str, a: Resource, b: Resource) -> bool:
    if format == "spirv":
        return (a.space, a.register) == (b.space, b.register)
    if (a.register_class, a.space) != (b.register_class, b.space) or a.register is None or b.register is None:
        return False
    return a.register < b.register + (b.count or inf) and b.register < a.register + (a.count or inf)


def clash(format: str, a: Resource, b: Resource, stages: tuple[str, str]) -> Problem | None:
    """`a` and `b` share a slot. `stages` are the stages that use them."""
    first, second = (f"the {stage.lower()} shader" for stage in stages)
    place, names = _place(format, a, b), (a.name or "a resource", b.name or "a resource")
    if a.descriptor_type != b.descriptor_type and {a.descriptor_type, b.descriptor_type} <= _COMBINABLE:
        return None
    # Stages may well take different elements of an unbounded array, as bindless code does.
    if a.descriptor_type == b.descriptor_type and None in (a.count, b.count):
        return None
    if _kind(a) != _kind(b):
        return Problem(
            f"{place} is the {_kind(a)} '{names[0]}' in {first}, but the {_kind(b)} '{names[1]}' in {second}",
            _APART,
        )
    if a.stride != b.stride:
        return Problem(
            f"{place} has elements of {a.stride} bytes as '{names[0]}' in {first}, "
            f"but of {b.stride} as '{names[1]}' in {second}",
            _APART,
        )
    if found := _clashing_fields(a, b):
        mine, theirs, is_error = found
        return Problem(
            f"{place} has {_spelt(names[0], mine)} in {first}, but {_spelt(names[1], theirs)} in {second}",
            _APART,
            is_error,
        )
    if a.name and b.name and a.name != b.name and not set(a.fields) & set(b.fields):
        return Problem(
            f"{place} is '{a.name}' in {first}, but '{b.name}' in {second}", _APART, is_error=False
        )
    return None


def _clashing_fields(a: Resource, b: Resource) -> tuple[Field, Field, bool] | None:
    """Return two fields that disagree, and whether that is sure to be a mistake.

    One stage may declare only the start of a buffer. It may also give another name to what it does not read,
    such as `padding`, so that is sure only if the buffers have different names too.
    """
    theirs = {field.name: field for field in b.fields}
    for mine in a.fields:
        if (other := theirs.pop(mine.name, None)) and (other.offset, other.type) != (mine.offset, mine.type):
            return mine, other, True
    shared = {field.name for field in b.fields} - theirs.keys()
    for mine in a.fields:
        for other in theirs.values() if mine.name not in shared else ():
            if mine.offset < other.offset + other.size and other.offset < mine.offset + mine.size:
                is_alike = (mine.offset, mine.type) == (other.offset, other.type)
                return mine, other, a.name != b.name and not is_alike
    return None


def _kind(resource: Resource) -> str:
    prefix = "RW" if resource.register_class == "UAV" else ""
    return prefix + _HLSL_KINDS.get(resource.kind, resource.kind)


def _place(format: str, a: Resource, b: Resource) -> str:
    if a.register is None or b.register is None:
        return "the block of push constants"
    if format == "spirv":
        return f"set {a.space or 0}, binding {a.register}"
    return register_text(a.register_class, a.space or 0, max(a.register, b.register))


def _spelt(buffer: str, field: Field) -> str:
    return f"{buffer}.{field.name} ({field.type}, at offset {field.offset})"
