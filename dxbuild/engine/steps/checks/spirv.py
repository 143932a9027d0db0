"""Warn of mistakes in the SPIR-V that DXC has made. Reflecting it is too slow for the main process."""

import msgspec

from dxbuild.cache.results import Result, key_of
from dxbuild.diagnostics import Diagnostic
from dxbuild.engine.steps.context import Context
from dxbuild.engine.steps.outcome import Made
from dxbuild.files.inputs import digest_of
from dxbuild.futures import Task
from dxbuild.graph.model import Step
from dxbuild.workers import protocol

_HANDLER = "dxbuild.engine.steps.checks.spirv_rules:perform"


def with_spirv_warnings(made: Made, step: Step, context: Context, urgency: float) -> Task[Made]:
    result = made.result
    assert result
    asked = step.target.flags["spirv"], step.target.source
    key = key_of(context.judge.signature(step).version, "spirv", digest_of(result.data), asked)

    def reuse() -> Task[Made | None]:
        known = yield from context.cache.get(key)
        return Made(known) if known else None

    def check() -> Task[Made]:
        call = protocol.Call(_HANDLER, msgspec.msgpack.encode((result.data, *asked)))
        reply: protocol.Answer = yield from context.ask(step, call, urgency)
        warnings = msgspec.msgpack.decode(reply.data, type=tuple[Diagnostic, ...])
        checked = Result(b"checked", diagnostics=warnings)
        context.cache.put(key, checked)
        return Made(checked)

    checked = (yield from context.once(step, key, reuse, check())).result
    assert checked
    diagnostics = result.diagnostics + checked.diagnostics
    return made._replace(result=msgspec.structs.replace(result, diagnostics=diagnostics))
