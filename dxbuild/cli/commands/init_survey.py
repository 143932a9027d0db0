"""Preprocess sources for `dxbuild init`, and examine them. Both happen in workers, as DXC must."""

from collections.abc import Sequence
from contextlib import closing

import msgspec

from dxbuild.cache.sqlite import LocalStore
from dxbuild.dxc.compilation import Bench, Compilation
from dxbuild.errors import DxbuildError
from dxbuild.files.paths import cache_folder
from dxbuild.files.tracked import TrackedFiles
from dxbuild.importers.sources.survey import Findings, Request, examine
from dxbuild.toolchain.choose import Requirement, choose
from dxbuild.workers import protocol
from dxbuild.workers.pool import Pool
from dxbuild.workers.process import usable_cores

_TIMEOUT_SECONDS = 60


class Surveyor:
    """Holds the workers for one run of `init`. It looks for a compiler only once it has a source to read."""

    def __init__(self, files: TrackedFiles, dxc: str | None) -> None:
        self._files, self._dxc = files, dxc
        self._pool: Pool | None = None

    def close(self) -> None:
        if self._pool:
            self._pool.close()

    def survey(self, requests: Sequence[Request]) -> list[Findings]:
        handler = f"{__name__}:{examine_in_worker.__name__}"
        calls = [protocol.Call(handler, msgspec.msgpack.encode(request)) for request in requests]
        futures = [self._workers().submit(call) for call in calls]
        return [_findings_in(future.result()) for future in futures]

    def _workers(self) -> Pool:
        if self._pool is None:
            with closing(LocalStore(cache_folder())) as store:
                toolchain = choose(Requirement(self._dxc), self._files, store)
            self._pool = Pool(usable_cores(), _TIMEOUT_SECONDS)
            self._pool.begin(protocol.Setup(toolchain.library, toolchain.validator, self._files.root))
        return self._pool


def _findings_in(reply: protocol.Answer | protocol.Fault) -> Findings:
    if isinstance(reply, protocol.Fault):
        return Findings(fault=f"DXC {reply.what}")
    return msgspec.msgpack.decode(reply.data, type=Findings)


def examine_in_worker(payload: bytes, bench: Bench) -> bytes:
    request = msgspec.msgpack.decode(payload, type=Request)
    unit = Compilation(bench.compiler(), request.source, request.arguments, bench.read)
    try:
        outcome = unit.run(["-P"])
    except DxbuildError as error:
        return msgspec.msgpack.encode(Findings(fault=error.message))
    if not outcome.ok:
        errors = (found.message for found in unit.diagnostics(outcome) if found.severity == "error")
        return msgspec.msgpack.encode(Findings(fault=next(errors, "DXC failed")))
    return msgspec.msgpack.encode(examine(outcome.data.decode(errors="replace"), request.source))
