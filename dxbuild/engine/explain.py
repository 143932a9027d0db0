"""Answer questions about a project from its records, without building or writing anything."""

import os
from collections.abc import Iterator, Sequence

from dxbuild.engine.freshness.history import History
from dxbuild.engine.freshness.reasons import Reason, Why
from dxbuild.engine.state.records import Records
from dxbuild.engine.steps import collect
from dxbuild.engine.workspace import Workspace
from dxbuild.files.paths import fold, real_path
from dxbuild.graph.plan import Step


def explain(memory: History, targets: Sequence[str]) -> Iterator[tuple[Step, list[Reason]]]:
    """Yield each step with the reasons why it would run; none if it is up to date."""
    plan, running = memory.workspace.plan, set()
    for step in plan.with_needs(plan.select(targets)):
        reasons = list(dict.fromkeys(memory.judge.reasons(step)))
        if Reason(Why.NEW) not in reasons:
            reasons += [Reason(Why.WAITS, need.label) for need in step.needs if need.name in running]
        if reasons:
            running.add(step.name)
        yield step, reasons


def explain_collected(memory: History) -> Iterator[tuple[str, list[Reason]]]:
    """Yield the name of each plugin that would write its files of the whole build again, and why."""
    workspace, _, state, _, judge = memory
    for plugin in workspace.collectors:
        if reasons := list(collect.reasons(plugin, workspace, state, judge)):
            yield plugin.name, reasons


def affected_by(workspace: Workspace, state: Records, path: str) -> list[Step]:
    """Return the steps that read the file at `path`, or looked for it, and all that need those."""
    files, plan = workspace.files, workspace.plan
    found = files.look(os.path.abspath(path))
    real = found.identity if found else real_path(os.path.abspath(path))

    def is_it(name: str | None) -> bool:
        file = files.look(name or "")
        return (
            file.identity == real
            if file
            else fold(real_path(os.path.join(files.root, name or ""))) == fold(real)
        )

    steps = list(plan.steps.values())
    if is_it(workspace.project.place.file):
        return steps
    names = {found.name for inputs in state.input_sets.values() for found in inputs}
    names = set(filter(is_it, names | {target.source or "" for target in workspace.project.targets.values()}))
    ids = {id for id, inputs in state.input_sets.items() if any(found.name in names for found in inputs)}
    plugins = {plugin for plugin in workspace.plugins if any(map(is_it, plugin.files))}
    reached = {name for name, record in state.records.items() if {record.inputs, record.plugin_inputs} & ids}
    for step in steps:
        if step.target.source in names or plugins.intersection(workspace.plugins_of(step.target)):
            reached.add(step.name)
    return plan.with_users(reached, steps)
