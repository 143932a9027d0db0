"""Answer questions about a project from its records, without building or writing anything."""

from collections.abc import Iterator, Sequence

from dxbuild.engine.freshness.readers import Readers
from dxbuild.engine.freshness.reasons import Reason, Why
from dxbuild.engine.history import History
from dxbuild.engine.state.records import Records
from dxbuild.engine.workspace import Workspace
from dxbuild.graph.plan import Step


def explain(history: History, targets: Sequence[str]) -> Iterator[tuple[Step, list[Reason]]]:
    """Yield each step with the reasons why it would run; none if it is up to date."""
    plan, running = history.workspace.plan, set()
    for step in plan.with_needs(plan.select(targets)):
        reasons = list(dict.fromkeys(history.judge.reasons(step)))
        if Reason(Why.NEW) not in reasons:
            reasons += [
                Reason(Why.WAITS, need.step.label) for need in step.needs if need.step.name in running
            ]
        if reasons:
            running.add(step.name)
        yield step, reasons


def explain_collected(history: History) -> dict[str, list[Reason]]:
    """Return the name of each plugin that would write its files of the whole build again, and why."""
    found: dict[str, dict[Reason, None]] = {}
    for step in history.workspace.collect_steps:
        for reason in history.judge.reasons(step):
            found.setdefault(step.target.name, {})[reason] = None
    return {plugin: list(reasons) for plugin, reasons in found.items()}


def affected_by(workspace: Workspace, records: Records, path: str) -> list[Step]:
    """Return the steps that read the file at `path`, or looked for it, and all that need those."""
    readers, steps = Readers(workspace, records), list(workspace.plan.steps.values())
    found = workspace.files.look(path)
    names = readers.names_of(found.identity if found else path)
    if not names.isdisjoint(workspace.project.manifest_files):
        return steps
    plugins = {plugin for plugin in workspace.plugins if not names.isdisjoint(plugin.files)}
    reached = readers.steps_on(readers.input_sets_with(names))
    for step in steps:
        if step.target.source in names or plugins.intersection(workspace.plugins_of(step.target)):
            reached.add(step.name)
    return workspace.plan.with_users(reached, steps)
