"""One build: bring the steps that are not fresh up to date, then the files of the whole build."""

import os
from collections.abc import Callable, Sequence
from functools import partial

from msgspec.structs import replace

from dxbuild.diagnostics import Diagnostic
from dxbuild.engine.freshness.commands import is_validated
from dxbuild.engine.freshness.judge import Judge
from dxbuild.engine.schedule import run_steps
from dxbuild.engine.state.outputs import Outputs
from dxbuild.engine.state.publish import COLLECTED, GENERATED, Publisher
from dxbuild.engine.state.records import Record, Records
from dxbuild.engine.steps.collect import collect
from dxbuild.engine.steps.finish import finish
from dxbuild.engine.steps.produce import Made, Producer, StepFailed
from dxbuild.engine.workspace import Workspace
from dxbuild.errors import DxbuildError
from dxbuild.files.inputs import Inputs, digest_of
from dxbuild.futures import Task
from dxbuild.graph.plan import Step
from dxbuild.link.request import Library

_UNKNOWN_SECONDS = 0.05


class Stop(Exception):
    """Ends a build early; what has finished is kept."""


class Build:
    def __init__(
        self,
        workspace: Workspace,
        state: Records,
        outputs: Outputs,
        judge: Judge,
        producer: Producer,
        fail_fast: bool,
    ) -> None:
        self.workspace, self.state = workspace, state
        self.publisher = Publisher(workspace, state, outputs)
        self.good: set[str] = set()
        self.failures: dict[str, StepFailed] = {}  # by the name of a step, or of another record
        self.ran: dict[str, float] = {}  # the steps that DXC compiled or linked, with their seconds
        self.total = 0  # of the steps that were not known to be fresh
        self.done = 0
        self.stopped = False
        self.unsteady = False  # a step saw other bytes than this build did: a file was saved meanwhile
        self._outputs, self._judge, self._producer, self._fail_fast = outputs, judge, producer, fail_fast
        self._uploads = producer.uploads

    def prepare(self) -> None:
        """Remove what has left the project, and write generated sources."""
        generated, publisher = self.workspace.generated, self.publisher
        self._outputs.remove_leftovers()
        collected = [COLLECTED + plugin.name for plugin in self.workspace.collectors]
        dropped = publisher.drop_all_but(collected + [GENERATED] * bool(generated))
        if generated:
            files = [publisher.extra(GENERATED, "a plugin", *file) for file in generated.items()]
            publisher.publish(Record(GENERATED), files)
        # A header that is no longer generated must be gone before a compile can find it.
        if dropped or generated:
            publisher.sweep(complete=False)
            if publisher.removed:
                self._judge.inputs.forget(self.workspace.files.refresh(publisher.removed))

    def resume(self, earlier: "Build") -> None:
        """Take over what the build before found, also the errors that DXC would only give again."""
        self.good = earlier.good & self.workspace.plan.steps.keys()
        self.failures = {
            name: failure
            for name, failure in earlier.failures.items()
            if failure.repeats and self._judge.inputs.now(failure.inputs) == failure.inputs
        }

    def readers(self, input_sets: set[bytes], names: set[str]) -> set[str]:
        """Return the steps that rest on one of `input_sets`, or that failed after reading one of `names`."""
        records, failures = self.state.records.items(), self.failures.items()
        built = {name for name, own in records if own.inputs in input_sets or own.plugin_inputs in input_sets}
        failed = {name for name, failure in failures if any(read.name in names for read in failure.inputs)}
        return built | failed

    def in_doubt(self, steps: Sequence[Step]) -> set[str]:
        """Return the steps with no verdict in this build, and those that have lost an output."""
        return {
            step.name
            for step in steps
            if step.name not in self.failures
            and (step.name not in self.good or self._judge.altered_outputs(self.state.records[step.name]))
        }

    def update(self, steps: Sequence[Step], window: int, tick: Callable[[], None]) -> None:
        """Bring `steps` up to date. What they need is among them, before them, or already `good`."""
        pending: dict[str, Step] = {}
        for step in steps:
            self.good.discard(step.name)
            self.failures.pop(step.name, None)
            waits = (step.libraries or step.rootsig) and any(n.name not in self.good for n in step.needs)
            if waits or self._uploads or not self._judge.is_fresh(step):
                pending[step.name] = step
            else:
                self._keep(step)
        self.total += len(pending)
        self._producer.links_ahead = any(step.libraries for step in pending.values())
        run_steps(list(pending.values()), self._work, self._cost, window, tick)

    def collect(self) -> None:
        for plugin in self.workspace.collectors if not self.failures else ():
            try:
                collect(plugin, self.workspace, self.state, self._outputs, self._judge, self.publisher)
                self.good.add(COLLECTED + plugin.name)
            except (StepFailed, DxbuildError) as error:
                self._fail(COLLECTED + plugin.name, error)

    def _keep(self, step: Step) -> None:
        self.good.add(step.name)
        if len((record := self.state.records[step.name]).outputs) > 1:
            self.publisher.keep(record)

    def _fail(self, name: str, error: StepFailed | DxbuildError) -> None:
        failure = self.failures[name] = _as_failure(error)
        self.unsteady |= self._judge.inputs.now(failure.inputs) != failure.inputs

    def _cost(self, step: Step) -> float:
        return record.seconds if (record := self.state.records.get(step.name)) else _UNKNOWN_SECONDS

    def _work(self, step: Step, urgency: float) -> Task[None]:
        try:
            if not all(need.name in self.good for need in step.needs):
                return
            if not ((step.needs or self._uploads) and self._judge.is_fresh(step)):
                yield from self._make(step, urgency)
            elif self._producer.uploads:
                yield from self._produce(step, urgency)  # which offers it to the shared cache
            self._keep(step)
        except (StepFailed, DxbuildError) as error:
            self._fail(step.name, error)
            if self._fail_fast:
                raise Stop from None
        finally:
            self.done += 1

    def _produce(self, step: Step, urgency: float) -> Task[Made]:
        target, producer = step.target, self._producer
        if target.kind == "link":
            libraries = [
                Library(lib.target.name, lib.target.source, self._product(lib)) for lib in step.libraries
            ]
            digests = tuple(self.state.records[lib.name].product for lib in step.libraries)
            made = yield from producer.link(step, libraries, digests, urgency)
        elif target.prebuilt:
            made = producer.prebuilt(step)
        else:
            made = yield from producer.compile(step, urgency)
        if made.ran:
            self.ran[step.name] = made.result.seconds
        return made

    def _make(self, step: Step, urgency: float) -> Task[None]:
        needs = tuple(self.state.records[need.name].product for need in step.needs)
        made = yield from self._produce(step, urgency)
        result = made.result
        # The same object would only make the same files again, as after an edit to a comment.
        same = not (needs or result.pdb) and self._judge.same_ending(step, digest_of(result.data))
        if same:
            inputs, clock = self._intern(made.inputs), made.reads_clock
            self.state.put(replace(same, inputs=inputs, diagnostics=result.diagnostics, reads_clock=clock))
            return
        try:
            yield from self._finish(step, made, needs, urgency)
        except (StepFailed, DxbuildError) as error:
            failure = _as_failure(error)
            diagnostics = [*made.result.diagnostics, *failure.diagnostics]
            raise StepFailed(diagnostics, made.inputs + failure.inputs) from None

    def _finish(self, step: Step, made: Made, needs: tuple[bytes, ...], urgency: float) -> Task[None]:
        workspace, publisher, result = self.workspace, self.publisher, made.result
        validate, valid = partial(self._producer.complaint, step, urgency=urgency), is_validated(step)
        if step.target.prebuilt:
            valid = not (yield from validate(result.data, edited=False))
        root_signature = self._product(step.rootsig) if step.rootsig else None
        data, extras = yield from finish(
            workspace, step, result.data, root_signature, validate if valid else None
        )
        folder = f"{workspace.state}/intermediate/" if step.target.intermediate else workspace.project.folder
        files = [(folder + step.name, data)]
        if step.target.name in workspace.plan.used and step.format == "dxil":
            files.append((workspace.objects + step.name, result.data))
        if result.link_map:
            name = os.path.splitext(step.name)[0] + ".map"
            files.append(publisher.extra(step.name, "the link map", name, result.link_map))
        files += [
            publisher.extra(step.name, f"plugin '{by}'", name, content) for by, name, content in extras.files
        ]
        record = Record(
            name=step.name,
            command=self._judge.commands.text(step),
            tools=self._judge.tools(step),
            inputs=self._intern(made.inputs),
            plugin_inputs=self._intern(extras.inputs),
            needs=needs,
            product=digest_of(result.data),
            diagnostics=result.diagnostics,
            plugin_diagnostics=extras.diagnostics,
            notes=extras.notes,
            seconds=result.seconds,
            reads_clock=made.reads_clock,
        )
        pdb = None
        if result.pdb and step.target.debug_folder is not None:
            pdb = publisher.pdb(step.target.debug_folder, result.pdb_name, result.pdb)
        publisher.publish(record, files, pdb)

    def _intern(self, inputs: Inputs) -> bytes:
        id = self.state.intern(inputs)
        self.unsteady |= not self._judge.inputs.holds(id, inputs)
        return id

    def _product(self, step: Step) -> bytes:
        return self._outputs.read(self.workspace.objects + step.name, self.state.records[step.name].product)


def _as_failure(error: StepFailed | DxbuildError) -> StepFailed:
    return error if isinstance(error, StepFailed) else StepFailed([Diagnostic.of(error)])
