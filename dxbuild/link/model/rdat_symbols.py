"""What a library defines and imports, from its RDAT part alone: safe and quick in the main process."""

from dxbuild.container import Container
from dxbuild.container.parts import runtime_data
from dxbuild.container.parts.runtime_records import Function
from dxbuild.errors import ContainerError
from dxbuild.link.model.mangling import PREFIX


def defined_functions(data: bytes) -> list[str]:
    """Return the symbols of the functions and entry points.

    RDAT does not record linkage, so a private function that was not inlined is among them.
    """
    return [
        function.name
        for function in _functions(data)
        if function.name.startswith(PREFIX) or function.shader_kind != "Library"
    ]


def imported_functions(data: bytes) -> list[str]:
    """Return the symbols that are called but not defined. Empty for a container that is no library."""
    return list(dict.fromkeys(name for function in _functions(data) for name in function.dependencies))


def _functions(data: bytes) -> tuple[Function, ...]:
    try:
        return runtime_data.decode(Container.parse(data)["RDAT"]).functions
    except (ContainerError, KeyError):
        return ()  # these lists only feed hints and pictures; a link reports the damage
