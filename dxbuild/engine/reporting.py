"""Make a build's report. A message that many steps gave appears once, with a count."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from dxbuild.diagnostics import Diagnostic
from dxbuild.engine.build import Build
from dxbuild.files.tracked import TrackedFiles
from dxbuild.graph.plan import Step
from dxbuild.report import Counts, Message, Output, Report


def summarise(
    run: Build, asked: Sequence[Step], needed: Sequence[Step], warnings: Sequence[Diagnostic]
) -> Report:
    workspace, publisher, good = run.workspace, run.publisher, run.good
    steps, folder = workspace.plan.steps, workspace.project.folder
    linked = sum(steps[name].target.kind == "link" for name in run.ran)
    succeeded = [step.name for step in needed if step.name in good]
    counts = Counts(
        compiled=len(run.ran) - linked,
        linked=linked,
        cached=len(succeeded) - len(run.ran.keys() & good),
        failed=len(run.failures),
        skipped=len(needed) - len(succeeded) - len(run.failures.keys() & steps.keys()),
    )
    prefix, changed, records = workspace.shown(folder), publisher.changed, run.records.by_name
    outputs = [
        Output(
            step.target.name,
            dict(step.variant),
            prefix + step.name,
            folder + step.name in changed,
            step.format,
            records[step.name].method or None,
        )
        for step in asked
        if step.name in good
    ]
    listed = {output.path for output in outputs if output.changed}
    written = [path for path in map(workspace.shown, changed) if path not in listed]
    removed = [workspace.shown(name) for name in publisher.removed if name not in changed]
    found = [*((None, warning) for warning in (*warnings, *run.held_back)), *_diagnostics(run, needed)]
    ok = not (counts.failed or counts.skipped or run.stopped)
    return Report(ok, counts, outputs, _grouped(found, workspace.files), written, removed)


def merged(superseded: Report | None, report: Report) -> Report:
    """Carry over what a superseded build had already written, since no one has been told."""
    if superseded:
        changed = {output.path for output in superseded.outputs if output.changed}.union(superseded.written)
        for output in report.outputs:
            output.changed |= output.path in changed
        report.written = sorted(changed.union(report.written) - {output.path for output in report.outputs})
        report.removed = superseded.removed + report.removed
        report.counts.compiled += superseded.counts.compiled
        report.counts.linked += superseded.counts.linked
    return report


def _diagnostics(run: Build, needed: Sequence[Step]) -> Iterator[tuple[Step | None, Diagnostic]]:
    records, steps = run.records.by_name, run.workspace.plan.steps
    others = sorted((run.good | run.failures.keys()) - steps.keys())
    for name in [*(step.name for step in needed), *others]:
        if name in run.good:
            for found in records[name].diagnostics + records[name].plugin_diagnostics:
                yield steps.get(name), found
        elif failure := run.failures.get(name):
            yield from ((steps.get(name), found) for found in failure.diagnostics)
    if unresolved := [
        step for step in needed if step.name in run.failures and run.failures[step.name].undefined
    ]:
        from dxbuild.engine.steps.definers import Definers

        definers = Definers(run.workspace, run.records)
        for step in unresolved:
            yield from ((step, hint) for hint in definers.hints(step, run.failures[step.name].undefined))


def _grouped(found: Iterable[tuple[Step | None, Diagnostic]], files: TrackedFiles) -> list[Message]:
    """Warnings come first, so that errors are the last thing on the screen."""
    messages: dict[Diagnostic, tuple[Message, set[str]]] = {}
    shown: dict[Diagnostic, Diagnostic] = {}
    for step, diagnostic in found:
        if diagnostic not in shown:
            shown[diagnostic] = _displayed(diagnostic, files)
        # Notes may differ between variants, as when they name each variant's call of a function.
        key = replace(shown[diagnostic], notes=())
        if key not in messages:
            messages[key] = replace(_message(shown[diagnostic]), step=step and step.label), set()
        messages[key][1].add(step.name if step else "")
    counted = [replace(message, count=len(names)) for message, names in messages.values()]
    return sorted(counted, key=lambda message: message.severity != "warning")


def _displayed(found: Diagnostic, files: TrackedFiles) -> Diagnostic:
    file = found.file and files.shown(found.file)
    return replace(found, file=file, notes=tuple(_displayed(note, files) for note in found.notes))


def _message(found: Diagnostic) -> Message:
    notes = [_message(note) for note in found.notes]
    return Message(
        found.severity, found.file, found.line, found.column, found.message, found.detail, found.remedy, notes
    )
