"""Check automatic registers. Both ways of linking hand them out in the order of the resources' names."""

from collections import Counter
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from dxbuild.container import Container
from dxbuild.container.parts import runtime_data
from dxbuild.container.parts.fields import NULL
from dxbuild.diagnostics import Diagnostic
from dxbuild.link.model.profiles import PREFIXES, Profile
from dxbuild.link.model.program import Program, refusal


def unsteady(program: Program, has_dead_resource: Callable[[], bool]) -> Iterator[Diagnostic]:
    """A compile drops more unused resources than the linker does, and the later ones would then move up."""
    resources = (resource for (_, resource), *_ in program.resources.values())
    automatic = Counter((each.letter, each.space) for each in resources if each.first is None)
    if max(automatic.values(), default=0) < 2 or any(each.is_prebuilt for each in program.inputs):
        return
    if has_dead_resource():
        message = "DXC's linker keeps a resource that proves unused, which may move the automatic registers"
        yield refusal(message, None, "give each resource a register(...)")


def unbound(container: Container, profile: Profile) -> Iterator[Diagnostic]:
    """Warn of a finished library's resources that have no register. Direct3D gives them none."""
    if not profile.is_library or "RDAT" not in container:
        return
    data = runtime_data.decode(container["RDAT"])
    # Only a later link can make a shader of the other stages, and it hands out registers.
    if all(function.shader_kind.lower() in PREFIXES for function in data.functions):
        return
    for resource in data.resources:
        if resource.lower_bound == NULL:
            message = f"'{resource.name}' has no register, so no root signature can bind it"
            yield Diagnostic("warning", message, remedy="give it a register(...), or use -auto-binding-space")


def explain_unbounded(error: Diagnostic) -> Diagnostic:
    return replace(
        error,
        detail="  an unbounded array takes every later register, and a link hands them out by name",
        remedy="give each unbounded array a space of its own, such as register(t0, space1)",
    )
