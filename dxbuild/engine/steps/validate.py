"""Ask the validator about a container that DXC did not just make. What it has passed is remembered."""

from dxbuild.cache.results import Result, key_of
from dxbuild.engine.steps.context import Context
from dxbuild.errors import DxbuildError
from dxbuild.files.inputs import digest_of
from dxbuild.futures import Task
from dxbuild.graph.plan import Step
from dxbuild.workers import protocol


def complaint(
    step: Step, context: Context, urgency: float, data: bytes, edited: bool = True
) -> Task[str | None]:
    """Return what the validator has against `data`. If it was `edited`, a crash counts as a complaint."""
    key = key_of(context.toolchain.digest, "valid", digest_of(data))
    if (yield from context.cache.get(key)):
        return None
    future = context.executor.submit(protocol.Tool("validate", data), urgency, step.label)
    reply: protocol.Answer | protocol.Fault = yield future
    if isinstance(reply, protocol.Fault):
        if not edited:
            raise DxbuildError(f"the validator {reply.what}", remedy=reply.remedy, file=step.target.source)
        return f"the validator {reply.what}"
    if reply.complaint is None:
        context.cache.put(key, Result(b"valid"))
    return reply.complaint
