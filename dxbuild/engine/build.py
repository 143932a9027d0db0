"""One build: bring the steps that are not fresh up to date, then the files of the whole build."""

from collections.abc import Callable, Sequence

from dxbuild.diagnostics import Diagnostic
from dxbuild.engine.freshness.readers import Readers
from dxbuild.engine.schedule import run_steps
from dxbuild.engine.steps.context import Context
from dxbuild.engine.steps.make import make, produce
from dxbuild.engine.steps.outcome import StepFailed
from dxbuild.errors import DxbuildError
from dxbuild.futures import Task
from dxbuild.graph.plan import Step

_UNKNOWN_SECONDS = 0.05


class Stop(Exception):
    """Ends a build early; what has finished is kept."""


class Build:
    """Judges each step that is asked for, and runs those that are out of date. It holds the verdicts."""

    def __init__(self, context: Context, readers: Readers, tick: Callable[["Build"], None]) -> None:
        """`tick` is called many times a second, and may raise Stop."""
        self.context = context
        self.workspace, self.records, self.publisher = context.workspace, context.records, context.publisher
        self.ran = context.ran
        self.good: set[str] = set()
        self.failures: dict[str, StepFailed] = {}  # by the name of a step
        self.held_back: list[Diagnostic] = []  # a warning for each plugin that could not collect
        self.total = 0  # of the steps that were not known to be fresh
        self.done = 0
        self.stopped = False
        self.unsteady = False  # a step saw other bytes than this build did: a file was saved meanwhile
        self._judge, self._readers, self._tick = context.judge, readers, tick

    def run(self, needed: Sequence[Step], earlier: "Build | None", changed: set[str]) -> None:
        """Bring `needed` up to date. After an `earlier` build, the readers of `changed` names go first."""
        plan, judge = self.workspace.plan, self._judge
        stale = judge.inputs.forget(changed)
        self._prepare()
        if earlier:
            self._resume(earlier)
            failed = {
                name for name, own in earlier.failures.items() if any(r.name in changed for r in own.inputs)
            }
            self._update(plan.with_users(self._readers.steps_on(stale) | failed, needed))
            self._update(plan.with_users(self._in_doubt(needed), needed))
        else:
            self._update(needed)
        # A PDB that several steps share may have passed to another of them.
        owners = {users[0] for users in self.records.pdb_users.values()} & self.good
        if orphaned := {name for name in owners if judge.altered_outputs(self.records.by_name[name])}:
            self._update([step for step in needed if step.name in orphaned])
        self._collect(needed)
        # A pack or a lookup that stays as it was may refer to any old file.
        if all(step.name in self.good for step in self.workspace.collect_steps):
            self.publisher.sweep()

    def _prepare(self) -> None:
        """Forget what has left the project, and write generated sources."""
        self.context.outputs.remove_leftovers()
        self.publisher.drop_all_but(step.name for step in self.workspace.collect_steps)
        # A header that is no longer generated must be gone before a compile can find it.
        if removed := self.publisher.publish_generated():
            self._judge.inputs.forget(self.workspace.files.refresh(removed))

    def _resume(self, earlier: "Build") -> None:
        """Take over what the build before found, also the errors that DXC would only give again."""
        self.good = earlier.good & self.workspace.plan.steps.keys()
        self.failures = {
            name: failure
            for name, failure in earlier.failures.items()
            if failure.repeats and self._judge.inputs.now(failure.inputs) == failure.inputs
        }

    def _in_doubt(self, steps: Sequence[Step]) -> set[str]:
        """Return the steps with no verdict in this build, and those that have lost an output."""
        return {
            step.name
            for step in steps
            if step.name not in self.failures
            and (step.name not in self.good or self._judge.altered_outputs(self.records.by_name[step.name]))
        }

    def _update(self, steps: Sequence[Step]) -> None:
        """Bring `steps` up to date. What they need is among them, before them, or already `good`."""
        uploads = self.context.cache.uploads
        pending = []
        for step in steps:
            self.good.discard(step.name)
            self.failures.pop(step.name, None)
            if uploads or (step.needs and self._waits(step)) or not self._judge.is_fresh(step):
                pending.append(step)
            else:
                self._keep(step)
        self.total += len(pending)
        self.context.links_ahead = any(step.kind == "link" for step in pending)
        lengths = self.workspace.plan.chain_lengths(pending, self._cost)
        window = 512 + 16 * self.context.executor.size
        run_steps(pending, self._work, lengths, window, lambda: self._tick(self))

    def _collect(self, needed: Sequence[Step]) -> None:
        """Run each collect step whose shaders are all up to date. The others' files stay as they are."""
        collect_steps = self.workspace.collect_steps
        if not collect_steps:
            return
        asked = {step.name for step in needed}
        self._judge_the_rest(asked)
        ready = []
        for step in collect_steps:
            shaders = step.needed("shader")
            behind = [shader for shader in shaders if shader.name not in self.good]
            if self.failures and step.target.entry == "dxbuild_collect":
                continue
            if not behind:
                ready.append(step)
            elif not self.failures and any(shader.name in asked for shader in shaders):
                self.held_back.append(_held_back(step, behind))
        self._update(ready)

    def _judge_the_rest(self, asked: set[str]) -> None:
        """After a build of some targets, find which of the other steps are up to date all the same."""
        for name, step in self.workspace.plan.steps.items():
            if name not in asked:
                self.good.discard(name)
                if not self._waits(step) and self._judge.is_fresh(step):
                    self._keep(step)

    def _waits(self, step: Step) -> bool:
        return any(need.step.name not in self.good for need in step.needs)

    def _keep(self, step: Step) -> None:
        self.good.add(step.name)
        record = self.records.by_name[step.name]
        if len(record.outputs) > 1 or not record.product:
            self.publisher.keep(record)

    def _cost(self, step: Step) -> float:
        record = self.records.by_name.get(step.name)
        return record.seconds if record else _UNKNOWN_SECONDS

    def _work(self, step: Step, urgency: float) -> Task[None]:
        try:
            if not self._waits(step):
                yield from self._bring_up_to_date(step, urgency)
                self._keep(step)
        except (StepFailed, DxbuildError) as error:
            failure = self.failures[step.name] = StepFailed.of(error)
            self.unsteady |= self._judge.inputs.now(failure.inputs) != failure.inputs
            if self.context.options.fail_fast:
                raise Stop from None
        finally:
            self.done += 1

    def _bring_up_to_date(self, step: Step, urgency: float) -> Task[None]:
        uploads = self.context.cache.uploads
        # A step that waited for its needs, or that is here to be uploaded, has not been judged yet.
        if (step.needs or uploads) and self._judge.is_fresh(step):
            if uploads and step.kind != "collect":
                yield from produce(step, self.context, urgency)  # which offers it to the shared cache
            return
        yield from make(step, self.context, urgency)
        record = self.records.by_name[step.name]
        for id in (record.inputs, record.plugin_inputs):
            self.unsteady |= not self._judge.inputs.holds(id, self.records.input_sets[id])


def _held_back(step: Step, behind: Sequence[Step]) -> Diagnostic:
    others = f" and {len(behind) - 1:,} more are" if len(behind) > 1 else " is"
    return Diagnostic(
        "warning",
        f"plugin '{step.target.name}' left its files as they were: {behind[0].label}{others} not up to date",
        remedy="build all targets, or give the plugin `targets`",
    )
