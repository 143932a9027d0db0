"""Check a root signature against a shader's bindings, by the rules of DXC's validator."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator

from dxbuild.container.parts.fields import NULL
from dxbuild.container.parts.pipeline import Pipeline, Resource
from dxbuild.container.parts.root_signature import RootSignature

REGISTER_LETTERS = {"CBV": "b", "SRV": "t", "UAV": "u", "Sampler": "s"}


def register_text(register_class: str, space: int, first: int, count: int | None = 1) -> str:
    """Spell registers as `t0`, `t0-t3, space1` or, if unbounded, `t0-`."""
    letter = REGISTER_LETTERS.get(register_class, "?")
    last = "-" if count is None else f"-{letter}{first + count - 1}" if count > 1 else ""
    return f"{letter}{first}{last}" + (f", space{space}" if space else "")


def unmet(root: RootSignature, info: Pipeline) -> Iterator[tuple[Resource | None, str]]:
    """Yield each binding that `root` does not serve, with the reason."""
    stage = info.shader_stage
    if info.resources and f"Deny{stage}ShaderRootAccess" in root.flags:
        yield None, f"it has DENY_{stage.upper()}_SHADER_ROOT_ACCESS, but the shader uses resources"
    offered: dict[tuple[str, int], list[tuple[int, int, bool]]] = defaultdict(list)
    for visibility, register_class, space, first, count, is_descriptor in _slots(root):
        if visibility in ("All", stage):
            offered[register_class, space].append(
                (first, NULL if count == NULL else first + count - 1, is_descriptor)
            )
    for slots in offered.values():
        slots.sort()
    for resource in info.resources:
        if resource.register_class not in REGISTER_LETTERS:
            continue
        # Of an unbounded array, only the first element need be there.
        last = resource.lower_bound if resource.upper_bound == NULL else resource.upper_bound
        slots = offered[resource.register_class, resource.space]
        position = bisect_right(slots, resource.lower_bound, key=lambda slot: slot[0]) - 1
        if position < 0 or slots[position][1] < last:
            yield resource, f"is not covered by a parameter that the {stage.lower()} stage can see"
        elif slots[position][2] and resource.type in ("SRVTyped", "UAVTyped", "UAVStructuredWithCounter"):
            yield resource, "is typed or has a counter, so it needs a descriptor table, not a root descriptor"


def _slots(root: RootSignature) -> Iterator[tuple[str, str, int, int, int, bool]]:
    for parameter in root.parameters:
        seen_by = parameter.shader_visibility
        for each in parameter.table.ranges if parameter.table else ():
            yield (
                seen_by,
                each.register_class,
                each.register_space,
                each.base_shader_register,
                each.num_descriptors,
                False,
            )
        if single := parameter.constants or parameter.descriptor:
            register_class = parameter.parameter_type if parameter.descriptor else "CBV"
            yield seen_by, register_class, single.register_space, single.shader_register, 1, True
    for sampler in root.samplers:
        yield sampler.shader_visibility, "Sampler", sampler.register_space, sampler.shader_register, 1, False
