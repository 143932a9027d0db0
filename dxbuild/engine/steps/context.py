"""What the steps of one build work with."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

from dxbuild.cache.results import Cache
from dxbuild.diagnostics import Diagnostic
from dxbuild.engine.freshness.judge import Judge
from dxbuild.engine.options import Options
from dxbuild.engine.state.outputs import Outputs
from dxbuild.engine.state.publish import Publisher
from dxbuild.engine.state.records import Records
from dxbuild.engine.steps.commands import for_shell
from dxbuild.engine.steps.outcome import Made, StepFailed
from dxbuild.engine.workspace import Workspace
from dxbuild.futures import Task
from dxbuild.graph.plan import Step
from dxbuild.toolchain.choose import Toolchain
from dxbuild.workers import protocol
from dxbuild.workers.pool import Executor


class Crashed(StepFailed):
    """A step's job crashed, hung or ran out of memory."""

    def __init__(self, fault: protocol.Fault, diagnostic: Diagnostic) -> None:
        super().__init__([diagnostic])
        self.fault = fault


@dataclass(eq=False)
class Context:
    """The project, its state, the cache and the workers. It lives for one build."""

    options: Options
    workspace: Workspace
    toolchain: Toolchain
    records: Records
    outputs: Outputs
    judge: Judge
    publisher: Publisher
    cache: Cache
    executor: Executor
    ran: dict[str, float] = field(default_factory=dict)  # the steps whose tool ran, with its seconds
    links_ahead: bool = False  # workers should load the link checks when they have time
    _flights: dict[bytes, Future[None]] = field(default_factory=dict)
    _faults: dict[bytes, protocol.Fault] = field(default_factory=dict)

    def ask(self, step: Step, job: protocol.Job, urgency: float) -> Task[Any]:
        """Have a worker run `job`, and return its reply. Raises Crashed if there is none."""
        future = self.executor.submit(job, urgency, step.label)
        if self.links_ahead and isinstance(job, protocol.Compile) and self.executor.size > 1:
            self.links_ahead = False
            for _ in range(2):
                self.executor.submit(protocol.ExpectLinks(), -1.0, "loading the linker")
        reply = yield future
        if isinstance(reply, protocol.Fault):
            raise self._crash(step, reply)
        return reply

    def once(
        self, step: Step, key: bytes, reuse: Callable[[], Task[Made | None]], make: Task[Made]
    ) -> Task[Made]:
        """Of the steps with one key that are in flight together, the first makes what the others reuse."""
        flight: Future[None] | None = None
        if key in self._flights:
            yield self._flights[key]
        else:
            flight = self._flights[key] = Future()
        try:
            if key in self._faults:
                raise self._crash(step, self._faults[key])
            return (yield from reuse()) or (yield from make)
        except Crashed as crash:
            self._faults[key] = crash.fault
            raise
        finally:
            if flight:
                del self._flights[key]
                flight.set_result(None)

    def product(self, need: Step) -> bytes:
        """Return what DXC made for a step that another needs, as it was before plugins."""
        return self.outputs.read(self.workspace.objects + need.name, self.records.by_name[need.name].product)

    def _crash(self, step: Step, fault: protocol.Fault) -> Crashed:
        head, _, more = fault.what.partition("\n")
        command = for_shell(step, self.workspace.shown(self.workspace.objects))
        detail = "\n".join(filter(None, [more, f"the same by hand: {command}"]))
        message = f"{step.label}: DXC {head}"
        return Crashed(
            fault, Diagnostic("error", message, step.target.source, detail=detail, remedy=fault.remedy)
        )
