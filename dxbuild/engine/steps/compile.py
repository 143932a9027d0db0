"""The compile step. It takes its result from the cache, from an equal variant, or else from DXC."""

from msgspec.structs import replace

from dxbuild.cache.results import Result, key_of
from dxbuild.diagnostics import Diagnostic
from dxbuild.engine.state.records import Doubt
from dxbuild.engine.state.signature import Signature
from dxbuild.engine.steps.advice import advised
from dxbuild.engine.steps.commands import arguments
from dxbuild.engine.steps.context import Context
from dxbuild.engine.steps.outcome import Made, StepFailed
from dxbuild.engine.workspace import Workspace
from dxbuild.files.code import LINKING, code_digest
from dxbuild.futures import Task
from dxbuild.graph.plan import Step
from dxbuild.toolchain.choose import Toolchain
from dxbuild.workers import protocol


def signature(step: Step, workspace: Workspace, toolchain: Toolchain) -> Signature:
    target = step.target
    return Signature(
        tool=toolchain.identity,
        code="" if target.exports is None else code_digest(LINKING, workspace.files),
        source=target.source or "",
        profile=target.profile,
        entry=target.entry,
        flags=target.flags[step.format],
        include=target.include,
        defines=tuple(target.defines.items()),
        settings=() if target.exports is None else (("exports", repr(target.exports)),),
    )


def produce(step: Step, context: Context, urgency: float) -> Task[Made]:
    files, cache, asked = context.workspace.files, context.cache, context.judge.signature(step)
    if source := files.look(asked.source):
        hit = yield from cache.get_direct(
            key_of(asked.key, step.defines, source.digest), context.judge.inputs.holds
        )
        if hit:
            return Made(hit.result, hit.inputs)
    scan = protocol.Scan(asked.source, arguments(step))
    scanned: protocol.Scanned = yield from context.ask(step, scan, urgency)
    for read in scanned.inputs:
        files.look(read.name)  # from here on, a watcher follows it
    job = protocol.Compile(scan.source, scan.arguments, step.target.exports, scanned)
    if text_key := scanned.key and key_of(asked.tool, asked.code, scanned.key, job.exports):
        made = yield from context.once(
            step,
            text_key,
            lambda: _reuse(step, context, job, text_key, urgency),
            _compile(step, context, job, text_key, urgency),
        )
    else:
        made = yield from _compile(step, context, job, None, urgency)
    if made.result and not made.doubt:
        cache.put_direct(
            key_of(asked.key, step.defines, made.inputs[0].digest), made.inputs, made.result, text_key
        )
    return made


def _reuse(
    step: Step, context: Context, job: protocol.Compile, key: bytes, urgency: float
) -> Task[Made | None]:
    """Return the result of a compile with the same text, if its warnings can be moved to this source."""
    result = yield from context.cache.get(key)
    if result is None or (result.diagnostics and result.anchors is None):
        return None
    moved: tuple[Diagnostic, ...] | None = ()
    if result.diagnostics and result.anchors:
        relocate = protocol.Relocate(
            job.source, job.arguments, job.scanned, result.diagnostics, result.anchors
        )
        moved = (yield from context.ask(step, relocate, urgency)).warnings
    if moved is None:
        return None
    return Made(replace(result, diagnostics=job.scanned.warnings + moved, anchors=None), job.scanned.inputs)


def _compile(
    step: Step, context: Context, job: protocol.Compile, key: bytes | None, urgency: float
) -> Task[Made]:
    scanned = job.scanned
    try:
        compiled: protocol.Compiled = yield from context.ask(step, job, urgency)
    except StepFailed as failure:
        failure.inputs = scanned.inputs
        raise
    if compiled.data is None:
        raise StepFailed(
            advised(compiled.diagnostics, step, context.toolchain), compiled.inputs, repeats=True
        )
    result = Result(
        compiled.data, compiled.pdb, b"", compiled.pdb_name, compiled.diagnostics, seconds=compiled.seconds
    )
    # If a file was saved between the scan and the compile, the scan says nothing about this result.
    if not scanned.ok or set(compiled.inputs) != set(scanned.inputs):
        return Made(result, compiled.inputs, ran=True, doubt=Doubt.SAVED)
    if key:
        later = tuple(found for found in compiled.diagnostics if found not in scanned.warnings)
        context.cache.put(key, replace(result, diagnostics=later, anchors=compiled.anchors))
    return Made(result, compiled.inputs, ran=True, doubt=Doubt.CLOCK if scanned.reads_clock else None)
