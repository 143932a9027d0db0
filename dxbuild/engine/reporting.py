"""Make a build's report. A message that many steps gave appears once, with a count."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from dxbuild.diagnostics import Diagnostic
from dxbuild.engine.build import Build
from dxbuild.files.tracked import TrackedFiles
from dxbuild.graph.model import Step
from dxbuild.report import Counts, Message, Output, Report

_Found = tuple[Step | None, Diagnostic]


def summarise(
    build: Build,
    asked: Sequence[Step],
    needed: Sequence[Step],
    warnings: Sequence[Diagnostic],
    *,
    lists_unchanged: bool = True,
) -> Report:
    """Without `lists_unchanged`, the report's outputs are only those that the build replaced."""
    workspace, publisher, good = build.workspace, build.publisher, build.good
    steps, folder = workspace.plan.steps, workspace.project.folder
    names = [step.name for step in needed]
    # Collect steps, and in a server what games asked for, come on top of what was needed.
    others = [] if build.is_on_demand else sorted(step.name for step in workspace.collect_steps)
    others += sorted(build.wanted.keys() - names) if build.wanted else []
    succeeded = good.intersection(names)
    failed = build.failures.keys() & names if build.failures else set()
    linked = sum(steps[name].target.kind == "link" for name in build.ran)
    counts = Counts(
        compiled=len(build.ran) - linked,
        linked=linked,
        cached=len(succeeded) - len(succeeded.intersection(build.ran)),
        failed=len(failed) + len(build.failures.keys() & others),
        skipped=len(names) - len(succeeded) - len(failed),
    )
    prefix, changed, records = workspace.shown(folder), publisher.changed, build.records.by_name
    if not lists_unchanged:
        replaced = {name.removeprefix(folder) for name in changed}
        asked = [step for step in asked if step.name in replaced] if replaced else []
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
    found: list[_Found] = [(None, warning) for warning in (*warnings, *build.held_back)]
    found += _diagnostics(build, names + others)
    ok = not (counts.failed or counts.skipped or build.stopped)
    return Report(ok, counts, outputs, _grouped(found, workspace.files), written, removed)


def messages_of(build: Build, step: Step) -> list[Message]:
    """Return the warnings and errors of one step that has ended."""
    return _grouped(_diagnostics(build, [step.name], with_hints=False), build.workspace.files)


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


def _diagnostics(build: Build, names: Sequence[str], *, with_hints: bool = True) -> Iterator[_Found]:
    records, steps, good = build.records.by_name, build.workspace.plan.steps, build.good
    unresolved = []
    for name in names:
        if name in good:
            record = records[name]
            if record.diagnostics or record.plugin_diagnostics:
                yield from (
                    (steps.get(name), found) for found in record.diagnostics + record.plugin_diagnostics
                )
        elif failure := build.failures.get(name):
            yield from ((steps.get(name), found) for found in failure.diagnostics)
            if failure.undefined:
                unresolved.append((steps[name], failure.undefined))
    if unresolved and with_hints:
        from dxbuild.engine.steps.linking.definers import Definers

        definers = Definers(build.workspace, build.records)
        for step, undefined in unresolved:
            yield from ((step, hint) for hint in definers.hints(step, undefined))


def _grouped(found: Iterable[_Found], files: TrackedFiles) -> list[Message]:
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
