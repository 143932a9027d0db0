"""The handler of the `Call` that preprocesses one source for a person to read. It runs in a worker."""

import hashlib

import msgspec

from dxbuild.diagnostics import Diagnostic
from dxbuild.dxc.compilation import Bench, Compilation
from dxbuild.errors import DxbuildError
from dxbuild.files.inputs import File


class Request(msgspec.Struct, frozen=True):
    source: str
    arguments: tuple[str, ...]
    generated: dict[str, bytes]  # by name: the files that plugins made, which may not be written yet


class Preprocessed(msgspec.Struct, frozen=True):
    text: bytes | None  # None if DXC failed
    includes: list[str]  # in the order in which they were first read
    diagnostics: list[Diagnostic]


def preprocess(payload: bytes, bench: Bench) -> bytes:
    request = msgspec.msgpack.decode(payload, type=Request)

    def read(name: str) -> File | None:
        if (content := request.generated.get(name)) is None:
            return bench.read(name)
        return File(name, hashlib.sha256(content).digest(), content)

    unit = Compilation(bench.compiler(), request.source, request.arguments, read)
    try:
        outcome = unit.run(["-P"])
    except DxbuildError as error:
        return msgspec.msgpack.encode(Preprocessed(None, [], [Diagnostic.of(error)]))
    includes = [each.name for each in unit.inputs[1:] if unit.text(each.name) is not None]
    text = outcome.data.rstrip(b"\0") if outcome.ok else None
    return msgspec.msgpack.encode(Preprocessed(text, includes, unit.diagnostics(outcome)))
