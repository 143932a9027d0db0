"""The link step. Links with the same request and the same libraries run once."""

import msgspec

from dxbuild.cache.results import Result, key_of
from dxbuild.engine.state.signature import Signature
from dxbuild.engine.steps.advice import advised
from dxbuild.engine.steps.commands import link_request
from dxbuild.engine.steps.context import Context
from dxbuild.engine.steps.outcome import Made, StepFailed
from dxbuild.engine.workspace import Workspace
from dxbuild.files.code import LINKING, code_digest
from dxbuild.futures import Task
from dxbuild.graph.plan import Step
from dxbuild.link.request import Library
from dxbuild.toolchain.choose import Toolchain
from dxbuild.workers import protocol


def signature(step: Step, workspace: Workspace, toolchain: Toolchain) -> Signature:
    """dxbuild checks and mends links itself, so its own code is among their inputs."""
    request = link_request(step.target)
    rest = msgspec.structs.replace(request, profile="", entry="", flags=())
    return Signature(
        tool=toolchain.identity,
        code=code_digest(LINKING, workspace.files),
        profile=request.profile,
        entry=request.entry,
        flags=request.flags,
        libraries=tuple((each.target.name, each.target.source or "") for each in step.needed("library")),
        settings=(("the link's settings", msgspec.json.encode(rest).decode()),),
    )


def produce(step: Step, context: Context, urgency: float) -> Task[Made]:
    libraries = step.needed("library")
    key = key_of(
        context.judge.signature(step).key, [context.records.by_name[each.name].product for each in libraries]
    )

    def reuse() -> Task[Made | None]:
        result = yield from context.cache.get(key)
        return Made(result) if result else None

    def link() -> Task[Made]:
        inputs = tuple(
            Library(each.target.name, each.target.source, context.product(each)) for each in libraries
        )
        job = protocol.Link(link_request(step.target), inputs)
        reply: protocol.LinkResult = yield from context.ask(step, job, urgency)
        linked = reply.linked
        if linked.data is None:
            raise StepFailed(advised(linked.diagnostics, step, context.toolchain), undefined=linked.undefined)
        result = Result(
            data=linked.data,
            pdb=linked.debug_file,
            link_map=linked.link_map.encode(),
            pdb_name=linked.debug_name,
            diagnostics=linked.diagnostics,
            seconds=reply.seconds,
            method="linker",
        )
        context.cache.put(key, result)
        return Made(result, ran=True)

    return (yield from context.once(step, key, reuse, link()))
