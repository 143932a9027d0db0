"""Get a step's object with the least work: from the cache, from a twin in flight, or from DXC."""

import hashlib
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any, NamedTuple

from msgspec.structs import replace

from dxbuild.cache.results import Cache, Result, key_of
from dxbuild.container import Container
from dxbuild.diagnostics import Diagnostic
from dxbuild.dxc.sources import refuse_pointer
from dxbuild.engine.freshness.commands import link_request
from dxbuild.engine.freshness.judge import Judge
from dxbuild.engine.steps.advice import advised
from dxbuild.errors import DxbuildError
from dxbuild.files.inputs import Inputs, inputs_of
from dxbuild.files.tracked import TrackedFiles
from dxbuild.futures import Task
from dxbuild.graph.plan import Step
from dxbuild.link.request import Library
from dxbuild.toolchain.choose import Toolchain
from dxbuild.workers import protocol
from dxbuild.workers.pool import Executor


class Made(NamedTuple):
    result: Result
    inputs: Inputs = ()
    ran: bool = False  # DXC compiled or linked for this very step
    reads_clock: bool = False


class StepFailed(Exception):
    def __init__(
        self,
        diagnostics: Sequence[Diagnostic],
        inputs: Inputs = (),
        undefined: Sequence[str] = (),
        repeats: bool = False,
    ) -> None:
        self.diagnostics = diagnostics
        self.inputs = inputs
        self.undefined = undefined
        self.repeats = repeats  # the same inputs give the same errors


class Producer:
    def __init__(
        self, files: TrackedFiles, toolchain: Toolchain, judge: Judge, cache: Cache, executor: Executor
    ) -> None:
        self._files, self._toolchain, self._judge, self._cache = files, toolchain, judge, cache
        self.links_ahead = False
        self._executor = executor
        self._reused: tuple[bytes, Result | None] = b"", None  # equal variants follow each other
        self._flights: dict[bytes, Future[protocol.Fault | None]] = {}
        self._faults: dict[bytes, protocol.Fault] = {}

    @property
    def uploads(self) -> bool:
        return self._cache.uploads

    def compile(self, step: Step, urgency: float) -> Task[Made]:
        target, source, command = step.target, step.target.source or "", self._judge.commands.text(step)
        tools = self._toolchain.digest, target.exports and self._judge.own_code
        if file := self._files.look(source):
            hit = yield from self._cache.get_direct(
                key_of(tools, command, file.digest), self._judge.inputs.holds
            )
            if hit:
                return Made(hit.result, hit.inputs)
        arguments = self._judge.commands.arguments(step)
        scanned: protocol.Scanned = yield from self._ask(step, protocol.Scan(source, arguments), urgency)
        for read in scanned.inputs:
            self._files.look(read.name)  # from here on, a watcher follows it
        job = protocol.Compile(source, arguments, target.exports, scanned)
        if key := scanned.key and key_of(tools, scanned.key, target.exports):
            made = yield from self._once(
                step,
                key,
                lambda: self._reuse(step, job, key, urgency),
                self._compile(step, job, key, urgency),
            )
        else:
            made = yield from self._compile(step, job, None, urgency)
        if not made.reads_clock:
            direct = key_of(tools, command, made.inputs[0].digest)
            self._cache.put_direct(direct, made.inputs, made.result, key)
        return made

    def link(
        self, step: Step, libraries: Sequence[Library], digests: Sequence[bytes], urgency: float
    ) -> Task[Made]:
        request = link_request(step.target)
        named = [(library.name, library.source) for library in libraries]
        key = key_of(self._toolchain.digest, self._judge.own_code, request, named, digests)

        def reuse() -> Task[Made | None]:
            result = yield from self._cache.get(key)
            return Made(result) if result else None

        def link() -> Task[Made]:
            reply: protocol.LinkResult = yield from self._ask(
                step, protocol.Link(request, tuple(libraries)), urgency
            )
            linked = reply.linked
            if linked.data is None:
                raise StepFailed(
                    advised(linked.diagnostics, step, self._toolchain), undefined=linked.undefined
                )
            link_map = linked.link_map.encode()
            result = Result(linked.data, linked.debug_file, link_map, linked.debug_name, linked.diagnostics)
            self._cache.put(key, result := replace(result, seconds=reply.seconds))
            return Made(result, ran=True)

        return (yield from self._once(step, key, reuse, link()))

    def prebuilt(self, step: Step) -> Made:
        name = step.target.source or ""
        file = self._files.read(name)
        if file is None:
            raise DxbuildError("the prebuilt library is gone", remedy="restore it", file=name)
        inputs = inputs_of([(name, file)])
        try:
            refuse_pointer(name, file.data)
            if "RDAT" not in Container.parse(file.data):
                raise DxbuildError("this is not a DXIL library", remedy="compile it with a lib_ profile")
        except DxbuildError as error:
            raise StepFailed([replace(Diagnostic.of(error), file=name)], inputs) from None
        return Made(Result(file.data), inputs)

    def complaint(self, step: Step, data: bytes, urgency: float, edited: bool = True) -> Task[str | None]:
        """Return what the validator has against `data`. If it was `edited`, a crash counts as a complaint."""
        key = key_of(self._toolchain.digest, "valid", hashlib.sha256(data).digest())
        if (yield from self._cache.get(key)):
            return None
        reply = yield self._executor.submit(protocol.Tool("validate", data), urgency, step.label)
        if isinstance(reply, protocol.Fault):
            if not edited:
                raise DxbuildError(
                    f"the validator {reply.what}", remedy=reply.remedy, file=step.target.source
                )
            return f"the validator {reply.what}"
        if reply.complaint is None:
            self._cache.put(key, Result(b"valid"))
        return reply.complaint  # type: ignore[no-any-return]

    def _once(
        self, step: Step, key: bytes, reuse: Callable[[], Task[Made | None]], make: Task[Made]
    ) -> Task[Made]:
        """Of the steps with one key that are in flight together, the first makes what the others reuse."""
        flight: Future[protocol.Fault | None] | None = None
        if key in self._flights:
            yield self._flights[key]
        else:
            flight = self._flights[key] = Future()
        try:
            if key in self._faults:
                raise self._failure(step, self._faults[key])
            return (yield from reuse()) or (yield from make)
        except _Faulted as failure:
            self._faults[key] = failure.fault
            raise
        finally:
            if flight:
                del self._flights[key]
                flight.set_result(None)

    def _reuse(self, step: Step, job: protocol.Compile, key: bytes, urgency: float) -> Task[Made | None]:
        result = self._reused[1] if self._reused[0] == key else (yield from self._cache.get(key))
        if result:
            self._reused = key, result
        if result is None or (result.diagnostics and result.anchors is None):
            return None
        moved: tuple[Diagnostic, ...] | None = ()
        if result.diagnostics and result.anchors:
            relocate = protocol.Relocate(
                job.source, job.arguments, job.scanned, result.diagnostics, result.anchors
            )
            moved = (yield from self._ask(step, relocate, urgency)).warnings
        if moved is None:
            return None
        return Made(
            replace(result, diagnostics=job.scanned.warnings + moved, anchors=None), job.scanned.inputs
        )

    def _compile(self, step: Step, job: protocol.Compile, key: bytes | None, urgency: float) -> Task[Made]:
        scanned = job.scanned
        try:
            compiled: protocol.Compiled = yield from self._ask(step, job, urgency)
        except StepFailed as failure:
            failure.inputs = scanned.inputs
            raise
        if compiled.data is None:
            errors = advised(compiled.diagnostics, step, self._toolchain)
            raise StepFailed(errors, compiled.inputs, repeats=True)
        result = Result(compiled.data, compiled.pdb, b"", compiled.pdb_name, compiled.diagnostics)
        result = replace(result, seconds=compiled.seconds)
        # If a file was saved between the scan and the compile, the scan says nothing about this result.
        as_scanned = scanned.ok and set(compiled.inputs) == set(scanned.inputs)
        if key and as_scanned:
            later = tuple(found for found in compiled.diagnostics if found not in scanned.warnings)
            self._cache.put(key, replace(result, diagnostics=later, anchors=compiled.anchors))
        return Made(result, compiled.inputs, True, scanned.reads_clock or not as_scanned)

    def _ask(self, step: Step, job: protocol.Job, urgency: float) -> Task[Any]:
        future = self._executor.submit(job, urgency, step.label)
        if self.links_ahead and isinstance(job, protocol.Compile) and self._executor.size > 1:
            self.links_ahead = False
            for _ in range(2):
                self._executor.submit(protocol.ExpectLinks(), -1.0, "loading the linker")
        reply = yield future
        if isinstance(reply, protocol.Fault):
            raise self._failure(step, reply)
        return reply

    def _failure(self, step: Step, fault: protocol.Fault) -> "_Faulted":
        head, _, more = fault.what.partition("\n")
        detail = "\n".join(filter(None, [more, f"the same by hand: {self._judge.commands.for_shell(step)}"]))
        message = f"{step.label}: DXC {head}"
        return _Faulted(
            fault, Diagnostic("error", message, step.target.source, detail=detail, remedy=fault.remedy)
        )


class _Faulted(StepFailed):
    def __init__(self, fault: protocol.Fault, diagnostic: Diagnostic) -> None:
        super().__init__([diagnostic])
        self.fault = fault
