"""Take one step that is out of date through its stages: produce, finish, publish."""

import posixpath
from functools import partial

from msgspec.structs import replace

from dxbuild.cache.results import Result
from dxbuild.engine.state.publish import NewFile
from dxbuild.engine.state.records import Record
from dxbuild.engine.steps.commands import is_validated
from dxbuild.engine.steps.context import Context
from dxbuild.engine.steps.finish import finish
from dxbuild.engine.steps.kinds import KINDS
from dxbuild.engine.steps.outcome import Extras, Made, StepFailed
from dxbuild.engine.steps.validate import complaint
from dxbuild.errors import DxbuildError
from dxbuild.files.inputs import digest_of
from dxbuild.futures import Task
from dxbuild.graph.plan import Step


def produce(step: Step, context: Context, urgency: float) -> Task[Made]:
    made = yield from KINDS[step.kind].produce(step, context, urgency)
    if made.ran and made.result:
        context.ran[step.name] = made.result.seconds
    return made


def make(step: Step, context: Context, urgency: float) -> Task[None]:
    """Bring the step's files and its record up to date. Raises StepFailed or DxbuildError."""
    made = yield from produce(step, context, urgency)
    result = made.result
    if result is None:
        context.publisher.publish(
            _record(step, context, made, made.extras), _emitted(step, context, made.extras)
        )
        return
    # The same object would only make the same files again, as after an edit to a comment.
    if not result.pdb and (record := context.judge.record_with_product(step, digest_of(result.data))):
        context.records.put(_with_origin(record, context, made))
        return
    try:
        yield from _finish_and_publish(step, context, urgency, made, result)
    except (StepFailed, DxbuildError) as error:
        failure = StepFailed.of(error)
        raise StepFailed([*result.diagnostics, *failure.diagnostics], made.inputs + failure.inputs) from None


def _finish_and_publish(
    step: Step, context: Context, urgency: float, made: Made, result: Result
) -> Task[None]:
    workspace, publisher, target = context.workspace, context.publisher, step.target
    validate = partial(complaint, step, context, urgency)
    valid = is_validated(step)
    if step.kind == "prebuilt":
        valid = not (yield from validate(result.data, edited=False))
    root_signature = next(map(context.product, step.needed("rootsig")), None)
    data, extras = yield from finish(
        workspace, step, result.data, root_signature, validate if valid else None
    )

    folder = f"{workspace.state}/intermediate/" if target.intermediate else workspace.project.folder
    files = [(folder + step.name, data)]
    if target.name in workspace.plan.used and step.format == "dxil":
        files.append((workspace.objects + step.name, result.data))
    if result.link_map:
        name = posixpath.splitext(step.name)[0] + ".map"
        files.append(publisher.extra(step.name, "the link map", name, result.link_map))
    files += _emitted(step, context, extras)
    pdb = None
    if result.pdb and target.debug_folder is not None:
        pdb = publisher.pdb(target.debug_folder, result.pdb_name, result.pdb)
    publisher.publish(_record(step, context, made, extras), files, pdb)


def _emitted(step: Step, context: Context, extras: Extras) -> list[NewFile]:
    return [
        context.publisher.extra(step.name, f"plugin '{by}'", name, content)
        for by, name, content in extras.files
    ]


def _record(step: Step, context: Context, made: Made, extras: Extras) -> Record:
    record = Record(
        name=step.name,
        signature=context.records.intern_signature(context.judge.signature(step)),
        variant=step.variant,
        plugin_inputs=context.records.intern(extras.inputs),
        needs=context.judge.needs_of(step) if step.needs else (),
        product=digest_of(made.result.data) if made.result else b"",
        plugin_diagnostics=extras.diagnostics,
        notes=extras.notes,
    )
    return _with_origin(record, context, made)


def _with_origin(record: Record, context: Context, made: Made) -> Record:
    """Add what the product was made from, and how."""
    record = replace(record, inputs=context.records.intern(made.inputs), doubt=made.doubt)
    if result := made.result:
        return replace(
            record,
            diagnostics=result.diagnostics,
            seconds=result.seconds,
            method=result.method,
            why=result.why,
        )
    return record
