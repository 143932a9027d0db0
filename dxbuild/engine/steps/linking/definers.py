"""The functions that a project's built libraries define and use."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from dxbuild.diagnostics import Diagnostic
from dxbuild.engine.state.records import Records
from dxbuild.engine.workspace import Workspace
from dxbuild.errors import DxbuildError
from dxbuild.files.stamps import native
from dxbuild.graph.model import Step
from dxbuild.link.model.mangling import signature
from dxbuild.link.model.rdat_symbols import defined_functions, imported_functions

_VARIANTS_READ = 32


def functions_of(workspace: Workspace, state: Records, target: str) -> tuple[list[str], list[str]]:
    """Return the mangled names that the built variants of `target` define, and those that they import."""
    defined: dict[str, None] = {}
    imported: dict[str, None] = {}
    for step in workspace.plan.by_target[target][:_VARIANTS_READ]:
        if step.target.profile.startswith("lib_") and (record := state.by_name.get(step.name)):
            with (
                suppress(OSError, DxbuildError),
                open(native(f"{workspace.out}/{record.outputs[0][0]}"), "rb") as file,
            ):
                data = file.read()
                defined |= dict.fromkeys(defined_functions(data))
                imported |= dict.fromkeys(imported_functions(data))
    return list(defined), list(imported)


class Definers:
    """Finds the libraries that define what a link lacks. Each library is read once."""

    def __init__(self, workspace: Workspace, state: Records) -> None:
        self._needs = workspace.plan.needs
        libraries = [name for name, target in workspace.project.targets.items() if target.kind == "library"]
        self._defined = {name: set(functions_of(workspace, state, name)[0]) for name in libraries}

    def hints(self, link: Step, undefined: Sequence[str]) -> Iterator[Diagnostic]:
        inside = {library.target.name for library in link.sources}.union(self._needs[link.target.name])
        for mangled in undefined:
            if found := [
                name for name, own in self._defined.items() if mangled in own and name not in inside
            ]:
                yield Diagnostic(
                    "note",
                    f"{signature(mangled)} is defined by {' and '.join(map(repr, found))}, "
                    f"which '{link.target.name}' does not link",
                    remedy=f'add "{found[0]}" to its `libraries`, or to the `deps` of the calling library',
                )
