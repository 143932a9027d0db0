"""A worker's side of the question of what a compile reaches, for `explain` and `report`."""

import msgspec

from dxbuild.dxc.compilation import Compilation
from dxbuild.dxc.preprocess import preprocess
from dxbuild.dxc.shortcuts import Shortcut
from dxbuild.dxc.slice import Slice
from dxbuild.errors import DxbuildError
from dxbuild.workers import protocol
from dxbuild.workers.perform import Bench


def reached(payload: bytes, bench: Bench) -> bytes:
    """From a `Scan` to a list of `Reached`. There is no answer for a compile that has no text key."""
    job = msgspec.msgpack.decode(payload, type=protocol.Scan)
    unit = Compilation(bench.compiler(), job.source, job.arguments, bench.read)
    try:
        preprocessed = preprocess(unit)
    except DxbuildError:
        return b""
    text = Slice(unit, preprocessed.data, job.slicing) if preprocessed.ok else None
    if text is None or text.allowed is Shortcut.NONE:
        return b""
    return msgspec.msgpack.encode(text.described())
