"""Carry out one job, inside a worker. The result depends only on the job, the compiler and the bytes read."""

import importlib
import time
from collections.abc import Callable
from typing import NamedTuple

import msgspec

from dxbuild.diagnostics import Diagnostic
from dxbuild.dxc import text_key
from dxbuild.dxc.compilation import Compilation
from dxbuild.dxc.library import Dxc, Outcome
from dxbuild.dxc.probe import probe
from dxbuild.dxc.relocate import LineMap
from dxbuild.errors import DxbuildError
from dxbuild.files.inputs import Read
from dxbuild.workers import protocol


class Bench(NamedTuple):
    """What a worker offers to the handler of a `Call`."""

    compiler: Callable[[], Dxc]  # loads it when first called
    read: Read


def perform(job: protocol.Job, compiler: Callable[[], Dxc], read: Read) -> protocol.Reply:
    match job:
        case protocol.Scan():
            return _scan(Compilation(compiler(), job.source, job.arguments, read))
        case protocol.Compile():
            return _compile(
                job, Compilation(compiler(), job.source, job.arguments, read, job.scanned.guarded)
            )
        case protocol.Relocate():
            layout = _layout(
                Compilation(compiler(), job.source, job.arguments, read, job.scanned.guarded), job.scanned
            )
            placed = layout and layout.place(job.warnings, job.anchors)
            return protocol.Relocated(tuple(placed) if placed else None)
        case protocol.Link():
            from dxbuild.link.linker import link

            dxc, start = compiler(), time.perf_counter()
            return protocol.LinkResult(link(dxc, job.request, job.libraries), time.perf_counter() - start)
        case protocol.Tool():
            return _use_tool(job, compiler)
        case protocol.Call():
            module, _, function = job.handler.partition(":")
            handler = getattr(importlib.import_module(module), function)
            return protocol.Answer(handler(job.payload, Bench(compiler, read)))
        case protocol.ExpectLinks():
            importlib.import_module("dxbuild.link.linker")
            compiler()
            return protocol.Answer()
        case protocol.Probe():
            return protocol.Probed(probe(compiler()))


def _scan(unit: Compilation) -> protocol.Scanned:
    try:
        outcome = text_key.preprocess(unit)
    except DxbuildError:
        return protocol.Scanned(False, unit.inputs)
    if not outcome.ok:
        return protocol.Scanned(False, unit.inputs, guarded=unit.guarded)
    clock = text_key.reads_clock(outcome.data)
    key = b"" if clock else text_key.key_of(unit, outcome.data)
    return protocol.Scanned(True, unit.inputs, key, unit.guarded, clock, tuple(unit.diagnostics(outcome)))


def _compile(job: protocol.Compile, unit: Compilation) -> protocol.Compiled:
    start = time.perf_counter()
    try:
        if job.exports is None:
            outcome = unit.run()
            diagnostics = unit.diagnostics(outcome)
        else:
            from dxbuild.link.exports.compile import compile_with_exports

            outcome, problems = compile_with_exports(unit.run, job.exports)
            explained = any(problem.severity == "error" for problem in problems)
            diagnostics = problems if explained else unit.diagnostics(outcome) + problems
    except DxbuildError as error:
        return protocol.Compiled(None, unit.inputs, (Diagnostic.of(error),))
    seconds, inputs = time.perf_counter() - start, unit.inputs
    if not outcome.ok or any(found.severity == "error" for found in diagnostics):
        return protocol.Compiled(None, inputs, tuple(diagnostics))
    if not outcome.data:
        return protocol.Compiled(None, inputs, (Diagnostic("error", "with these flags DXC gives no shader"),))
    later = [found for found in diagnostics if found not in job.scanned.warnings]
    layout = _layout(unit, job.scanned) if later and job.scanned.key else None
    anchors = layout.anchor(later) if layout else None
    return protocol.Compiled(
        outcome.data, inputs, tuple(diagnostics), outcome.pdb, outcome.pdb_name, anchors, seconds
    )


def _layout(unit: Compilation, scanned: protocol.Scanned) -> LineMap | None:
    """Preprocess again. The answer is None if a file has changed since the scan."""
    try:
        outcome = text_key.preprocess(unit)
    except DxbuildError:
        return None
    return LineMap(unit, outcome.data) if unit.inputs == scanned.inputs else None


def _use_tool(job: protocol.Tool, compiler: Callable[[], Dxc]) -> protocol.Answer:
    from dxbuild.container import Container

    outcome: Outcome
    try:
        if job.action == "count":
            from dxbuild.ir.stats import instruction_counts

            return protocol.Answer(msgspec.json.encode(instruction_counts(job.data)))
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
        return protocol.Answer(complaint=error.message)
    return protocol.Answer(outcome.data) if outcome.ok else protocol.Answer(complaint=outcome.log.strip())
