"""Carry out one job, inside a worker. The result depends only on the job, the compiler and the bytes read."""

import importlib
import time
from collections.abc import Callable

import msgspec

from dxbuild.dxc import effective
from dxbuild.dxc.anchors import Layout
from dxbuild.dxc.diagnostics import Diagnostic
from dxbuild.dxc.inputs import Read
from dxbuild.dxc.library import Dxc, Outcome
from dxbuild.dxc.probe import probe
from dxbuild.dxc.unit import Unit
from dxbuild.engine import jobs
from dxbuild.errors import DxbuildError


def perform(job: jobs.Job, compiler: Callable[[], Dxc], read: Read) -> jobs.Reply:
    match job:
        case jobs.Scan():
            return _scan(Unit(compiler(), job.source, job.arguments, read))
        case jobs.Compile():
            return _compile(job, Unit(compiler(), job.source, job.arguments, read, job.scanned.guarded))
        case jobs.Relocate():
            layout = _layout(
                Unit(compiler(), job.source, job.arguments, read, job.scanned.guarded), job.scanned
            )
            placed = layout and layout.place(job.warnings, job.anchors)
            return jobs.Relocated(tuple(placed) if placed else None)
        case jobs.Link():
            from dxbuild.link.linker import link

            dxc, start = compiler(), time.perf_counter()
            return jobs.LinkResult(link(dxc, job.request, job.libraries), time.perf_counter() - start)
        case jobs.Tool():
            return _use_tool(job, compiler)
        case jobs.ExpectLinks():
            importlib.import_module("dxbuild.link.linker")
            compiler()
            return jobs.Answer()
        case jobs.Probe():
            return jobs.Probed(probe(compiler()))


def _scan(unit: Unit) -> jobs.Scanned:
    try:
        outcome = effective.preprocess(unit)
    except DxbuildError:
        return jobs.Scanned(False, unit.inputs)
    if not outcome.ok:
        return jobs.Scanned(False, unit.inputs, guarded=unit.guarded)
    clock = effective.reads_clock(outcome.data)
    key = b"" if clock else effective.key_of(unit, outcome.data)
    return jobs.Scanned(True, unit.inputs, key, unit.guarded, clock, tuple(unit.diagnostics(outcome)))


def _compile(job: jobs.Compile, unit: Unit) -> jobs.Compiled:
    start = time.perf_counter()
    try:
        if job.exports is None:
            outcome = unit.run()
            diagnostics = unit.diagnostics(outcome)
        else:
            from dxbuild.link.exports import compile_with_exports

            outcome, problems = compile_with_exports(unit.run, job.exports)
            explained = any(problem.severity == "error" for problem in problems)
            diagnostics = problems if explained else unit.diagnostics(outcome) + problems
    except DxbuildError as error:
        return jobs.Compiled(None, unit.inputs, (Diagnostic.of(error),))
    seconds, inputs = time.perf_counter() - start, unit.inputs
    if not outcome.ok or any(found.severity == "error" for found in diagnostics):
        return jobs.Compiled(None, inputs, tuple(diagnostics))
    if not outcome.data:
        return jobs.Compiled(None, inputs, (Diagnostic("error", "with these flags DXC gives no shader"),))
    later = [found for found in diagnostics if found not in job.scanned.warnings]
    layout = _layout(unit, job.scanned) if later and job.scanned.key else None
    anchors = layout.anchor(later) if layout else None
    return jobs.Compiled(
        outcome.data, inputs, tuple(diagnostics), outcome.pdb, outcome.pdb_name, anchors, seconds
    )


def _layout(unit: Unit, scanned: jobs.Scanned) -> Layout | None:
    """Preprocess again. The answer is None if a file has changed since the scan."""
    try:
        outcome = effective.preprocess(unit)
    except DxbuildError:
        return None
    return Layout(unit, outcome.data) if unit.inputs == scanned.inputs else None


def _use_tool(job: jobs.Tool, compiler: Callable[[], Dxc]) -> jobs.Answer:
    from dxbuild.container import Container

    outcome: Outcome
    try:
        if job.action == "count":
            from dxbuild.ir.stats import instruction_counts

            return jobs.Answer(msgspec.json.encode(instruction_counts(job.data)))
        if job.action == "validate":
            parts = Container.parse(job.data)
            outcome = compiler().validate(
                job.data, root_signature_only="RTS0" in parts and "DXIL" not in parts
            )
        else:
            outcome = (
                compiler().assemble(job.data)
                if job.action == "assemble"
                else compiler().disassemble(job.data)
            )
    except DxbuildError as error:
        return jobs.Answer(complaint=error.message)
    return jobs.Answer(outcome.data) if outcome.ok else jobs.Answer(complaint=outcome.log.strip())
