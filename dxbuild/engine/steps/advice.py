"""Add to DXC's errors what it cannot know: the manifest's setting that mends them."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from dxbuild.diagnostics import Diagnostic
from dxbuild.graph.plan import Step
from dxbuild.project.model import Target
from dxbuild.toolchain.choose import Toolchain

_FIRST_WITH_MODEL = {7: "1.7.2207", 8: "1.8.2403", 9: "1.9.2602"}
_ONLY_FOR_LINKING = re.compile(
    r"not valid in shader model lib_6_\d+\(lib\)|Exported function .* must not contain a resource"
)


def advised(found: Sequence[Diagnostic], step: Step, toolchain: Toolchain) -> list[Diagnostic]:
    return _too_new(step, toolchain) or [_with_remedy(diagnostic, step.target) for diagnostic in found]


def _with_remedy(found: Diagnostic, target: Target) -> Diagnostic:
    if found.message == "missing entry point definition":
        message, remedy = f"there is no function '{target.entry}'", "set `entry` to the entry point's name"
        return replace(found, message=message, file=target.source, remedy=remedy)
    if target.kind == "library" and _ONLY_FOR_LINKING.search(found.message):
        remedy = 'if this library is only for linking to shaders, give it profile = "lib_6_x"'
        return replace(found, file=found.file or target.source, remedy=remedy)
    return found


def _too_new(step: Step, toolchain: Toolchain) -> list[Diagnostic]:
    """Explain a failure that comes from asking the compiler for more than it has."""
    profile, newest = step.target.profile, toolchain.abilities.shader_model
    model = int(found[1]) if (found := re.search(r"_6_(\d+)$", profile)) else 0
    remedy = "run `dxbuild toolchain install`, and name that version under [toolchain]"
    if model > newest:
        first = _FIRST_WITH_MODEL.get(model)
        needed = f"DXC {first} or later" if first else "a newer DXC"
        ours = f"this is {toolchain.name}, which ends at shader model 6.{newest}"
        return [Diagnostic("error", f"the profile {profile} needs {needed}; {ours}", remedy=remedy)]
    if step.format == "spirv" and not toolchain.abilities.spirv:
        return [Diagnostic("error", f"'{toolchain.library}' was built without SPIR-V", remedy=remedy)]
    return []
