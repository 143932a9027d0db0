"""How a step ends: with what it made, or with its errors."""

from collections.abc import Sequence
from typing import NamedTuple

from dxbuild.cache.results import Result
from dxbuild.diagnostics import Diagnostic
from dxbuild.engine.state.records import Doubt
from dxbuild.errors import DxbuildError
from dxbuild.files.inputs import Inputs


class Extras(NamedTuple):
    """What plugins added."""

    files: Sequence[tuple[str, str, bytes]] = ()  # the plugin, a name in the config's folder, and the content
    inputs: Inputs = ()
    diagnostics: tuple[Diagnostic, ...] = ()
    notes: tuple[tuple[str, str], ...] = ()


class Made(NamedTuple):
    """What a kind of step produces."""

    result: Result | None  # None for a step that makes no shader
    inputs: Inputs = ()
    ran: bool = False  # the tool ran for this very step
    doubt: Doubt | None = None  # why the same inputs may not give this result again
    extras: Extras = Extras()  # the files of a step that makes no shader


class StepFailed(Exception):
    """One step's errors. The other steps go on."""

    def __init__(
        self,
        diagnostics: Sequence[Diagnostic],
        inputs: Inputs = (),
        undefined: Sequence[str] = (),
        repeats: bool = False,
    ) -> None:
        self.diagnostics = diagnostics
        self.inputs = inputs
        self.undefined = undefined  # the functions that a link lacked
        self.repeats = repeats  # the same inputs give the same errors

    @classmethod
    def of(cls, error: "StepFailed | DxbuildError") -> "StepFailed":
        return error if isinstance(error, StepFailed) else cls([Diagnostic.of(error)])
