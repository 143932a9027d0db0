"""Check a root signature against a shader's bindings, by the rules of DXC's validator."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from dxbuild.container.parts.fields import NULL
from dxbuild.container.parts.pipeline import Pipeline, Resource
from dxbuild.container.parts.root_signature import RootSignature

REGISTER_LETTERS = {"CBV": "b", "SRV": "t", "UAV": "u", "Sampler": "s"}
# For each feature: what the shader says, the root flag that allows it, and that flag in HLSL.
_HEAPS = {
    "ResourceDescriptorHeapIndexing": (
        "ResourceDescriptorHeap",
        "CBVSRVUAVHeapDirectlyIndexed",
        "CBV_SRV_UAV_HEAP_DIRECTLY_INDEXED",
    ),
    "SamplerDescriptorHeapIndexing": (
        "SamplerDescriptorHeap",
        "SamplerHeapDirectlyIndexed",
        "SAMPLER_HEAP_DIRECTLY_INDEXED",
    ),
}
_NEED_A_TABLE = ("SRVTyped", "UAVTyped", "UAVStructuredWithCounter")


class Slot(NamedTuple):
    """A run of registers that one range, root parameter or static sampler offers."""

    visibility: str
    register_class: str
    space: int
    first: int
    length: int  # 0xFFFFFFFF if unbounded
    is_descriptor: bool  # it is in the root signature itself, not in a table

    @property
    def last(self) -> int:
        return NULL if self.length == NULL else self.first + self.length - 1


def register_text(register_class: str, space: int, first: int, count: int | None = 1) -> str:
    """Spell registers as `t0`, `t0-t3, space1` or, if unbounded, `t0-`."""
    letter = REGISTER_LETTERS.get(register_class, "?")
    last = "-" if count is None else f"-{letter}{first + count - 1}" if count > 1 else ""
    return f"{letter}{first}{last}" + (f", space{space}" if space else "")


def forbidden_heaps(root: RootSignature, features: tuple[str, ...]) -> Iterator[str]:
    """Name each heap that the shader indexes without leave. Direct3D checks this, and the validator not."""
    for feature, (heap, flag, spelling) in _HEAPS.items():
        if feature in features and flag not in root.flags:
            yield f"the shader indexes {heap}, which needs RootFlags({spelling})"


def unmet(root: RootSignature, info: Pipeline) -> Iterator[tuple[Resource | None, str]]:
    """Yield each binding that `root` does not serve, with the reason."""
    stage = info.shader_stage
    if info.resources and f"Deny{stage}ShaderRootAccess" in root.flags:
        yield None, f"it has DENY_{stage.upper()}_SHADER_ROOT_ACCESS, but the shader uses resources"
    visible: dict[tuple[str, int], list[Slot]] = defaultdict(list)
    for slot in sorted(slots(root), key=lambda slot: (slot.first, slot.last, slot.is_descriptor)):
        if slot.visibility in ("All", stage):
            visible[slot.register_class, slot.space].append(slot)
    for resource in info.resources:
        if resource.register_class not in REGISTER_LETTERS:
            continue
        # Of an unbounded array, only the first element need be there.
        last = resource.lower_bound if resource.upper_bound == NULL else resource.upper_bound
        offered = visible[resource.register_class, resource.space]
        position = bisect_right(offered, resource.lower_bound, key=lambda slot: slot.first) - 1
        if position < 0 or offered[position].last < last:
            yield resource, f"is not covered by a parameter that the {stage.lower()} stage can see"
        elif offered[position].is_descriptor and resource.type in _NEED_A_TABLE:
            yield resource, "is typed or has a counter, so it needs a descriptor table, not a root descriptor"


def slots(root: RootSignature) -> Iterator[Slot]:
    for parameter in root.parameters:
        seen_by = parameter.shader_visibility
        if parameter.table:
            for each in parameter.table.ranges:
                first, length = each.base_shader_register, each.num_descriptors
                yield Slot(seen_by, each.register_class, each.register_space, first, length, False)
        elif single := parameter.constants or parameter.descriptor:
            register_class = parameter.parameter_type if parameter.descriptor else "CBV"
            yield Slot(seen_by, register_class, single.register_space, single.shader_register, 1, True)
    for sampler in root.samplers:
        seen_by, space = sampler.shader_visibility, sampler.register_space
        yield Slot(seen_by, "Sampler", space, sampler.shader_register, 1, False)
