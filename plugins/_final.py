"""Read a shader's final bytes, which other plugins may have stripped or replaced."""

from typing import TYPE_CHECKING

import dxbuild
from dxbuild.container import Container
from dxbuild.spirv import is_spirv

if TYPE_CHECKING:
    from dxbuild.container.reflection import Reflection


def is_readable(data: bytes, step: dxbuild.WorkerStep) -> bool:
    """Say whether `data` is DXIL or SPIR-V, and warn if it is not: a tool may make any format."""
    if is_spirv(data) or "DXIL" in _container(data):
        return True
    step.warn(
        f"'{step.target}' is passed over, as its output is neither DXIL nor SPIR-V",
        remedy="leave it out of the plugin's `targets`",
    )
    return False


def reflect(data: bytes, compiled: bytes) -> "Reflection":
    """Describe `data`. The names that stripping took come from `compiled`, the compiler's own bytes."""
    if is_spirv(data):
        from ._spirv_names import reflect_with_names

        return reflect_with_names(data, compiled)
    from dxbuild.container import reflection

    final, original = _container(data), _container(compiled)
    if final["DXIL"] == original.get("DXIL"):
        for name in ("STAT", "ILDB"):
            if name in original:
                final.setdefault(name, original[name])
    return reflection.reflect(final)


def _container(data: bytes) -> Container:
    return Container.parse(data) if data.startswith(b"DXBC") else Container()
