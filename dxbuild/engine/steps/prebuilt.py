"""The step that takes a file which was compiled elsewhere."""

from msgspec.structs import replace

from dxbuild.cache.results import Result
from dxbuild.container import Container
from dxbuild.diagnostics import Diagnostic
from dxbuild.dxc.sources import refuse_pointer
from dxbuild.engine.state.signature import Signature
from dxbuild.engine.steps.context import Context
from dxbuild.engine.steps.outcome import Made, StepFailed
from dxbuild.engine.workspace import Workspace
from dxbuild.errors import DxbuildError
from dxbuild.files.inputs import inputs_of
from dxbuild.futures import Task
from dxbuild.graph.plan import Step
from dxbuild.toolchain.choose import Toolchain


def signature(step: Step, workspace: Workspace, toolchain: Toolchain) -> Signature:
    """The compiler counts, because its validator decides whether the file is signed."""
    return Signature(tool=toolchain.identity, source=step.target.source or "", profile=step.target.profile)


def produce(step: Step, context: Context, urgency: float) -> Task[Made]:
    yield from ()  # it never has to wait
    name = step.target.source or ""
    file = context.workspace.files.read(name)
    if file is None:
        raise DxbuildError("the prebuilt library is gone", remedy="restore it", file=name)
    inputs = inputs_of([(name, file)])
    try:
        refuse_pointer(name, file.data)
        if "RDAT" not in Container.parse(file.data):
            raise DxbuildError("this is not a DXIL library", remedy="compile it with a lib_ profile")
    except DxbuildError as error:
        raise StepFailed([replace(Diagnostic.of(error), file=name)], inputs) from None
    return Made(Result(file.data), inputs)
