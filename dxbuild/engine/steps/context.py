"""What the steps of one build work with."""

from collections.abc import Callable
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
from dxbuild.engine.steps.repeats import Repeats, Skipped
from dxbuild.engine.steps.slicing.verdicts import Verdicts
from dxbuild.engine.workspace import Workspace
from dxbuild.files.inputs import Inputs
from dxbuild.futures import Flight, Task
from dxbuild.graph.model import Step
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
    verified: set[str] = field(default_factory=set)  # the steps that `--verify` has compared
    last_signed: tuple[bytes, bytes] = b"", b""  # a shader, before and after
    links_ahead: bool = False  # workers should load the link checks when they have time
    reading: dict[str, Inputs] = field(default_factory=dict)  # what the steps under way are known to read
    verdicts: Verdicts = field(default_factory=Verdicts)  # what DXC has said of unreached code
    repeats: Repeats = field(init=False)
    _flights: dict[bytes, Flight] = field(default_factory=dict)
    _faults: dict[bytes, protocol.Fault] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.repeats = Repeats(self.workspace, self.records)

    def ask(self, step: Step, job: protocol.Job, urgency: float) -> Task[Any]:
        """Have a worker run `job`, and return its reply. Raises Crashed if there is none, or Skipped."""
        is_compile = isinstance(job, protocol.Scan | protocol.Compile)
        if is_compile and self.repeats.expects_error(step, self.reading.get(step.name)):
            raise Skipped
        future = self.executor.submit(job, urgency, step.label)
        if self.links_ahead and isinstance(job, protocol.Compile) and self.executor.size > 1:
            self.links_ahead = False
            for _ in range(2):
                self.executor.submit(protocol.ExpectLinks(), -1.0, "loading the linker")
        reply = yield future
        if isinstance(reply, protocol.Fault):
            raise self._crash(step, reply)
        if isinstance(reply, protocol.Scanned):
            self.reading[step.name] = self.reading.get(step.name, ()) + reply.inputs
        return reply

    def once(
        self, step: Step, key: bytes, reuse: Callable[[], Task[Made | None]], make: Task[Made]
    ) -> Task[Made]:
        """Of the steps with one key that are in flight together, the first makes what the others reuse."""
        other_has_landed = False
        while key in self._flights and not other_has_landed:
            other_has_landed = yield self._flights[key]
        flight = None if other_has_landed else self._flights.setdefault(key, Flight(step.name))
        is_abandoned = False
        try:
            if key in self._faults:
                raise self._crash(step, self._faults[key])
            return (yield from reuse()) or (yield from make)
        except Crashed as crash:
            self._faults[key] = crash.fault
            raise
        except (GeneratorExit, Skipped):
            is_abandoned = True  # one of the others takes over
            raise
        finally:
            if flight:
                del self._flights[key]
                flight.set_result(not is_abandoned)

    def product_bytes(self, need: Step) -> bytes:
        """Return what DXC made for a step that another needs, as it was before plugins."""
        return self.outputs.read(self.workspace.objects + need.name, self.records.by_name[need.name].product)

    def _crash(self, step: Step, fault: protocol.Fault) -> Crashed:
        head, _, more = fault.what.partition("\n")
        lines = [more] if more else []
        if step.kind != "link" or step.needed("library"):  # no dxc command links from source
            lines.append(f"the same by hand: {for_shell(step, self.workspace.shown(self.workspace.objects))}")
        detail = "\n".join(lines)
        message = f"{step.label}: DXC {head}"
        return Crashed(
            fault, Diagnostic("error", message, step.target.source, detail=detail, remedy=fault.remedy)
        )
