"""Results by content: what DXC made, found again by what went into it.

direct key (compiler, command, source)  ->  up to 16 pairs of input set and result
text key (compiler, effective text)     ->  a result
link key (compiler, request, libraries) ->  a result
SHA-256                                 ->  the bytes of an object, a PDB, a link map or an input set
"""

import hashlib
from collections.abc import Callable
from typing import Any

import msgspec
from msgspec import Struct

from dxbuild.dxc.diagnostics import Anchor, Diagnostic
from dxbuild.dxc.inputs import Inputs
from dxbuild.engine.schedule import Task
from dxbuild.engine.store import Store

VERSION = 1  # raise it when a stored shape changes, or what dxbuild makes of the same inputs
_CANDIDATES = 16


class Result(Struct, frozen=True, array_like=True):
    """An object with all that belongs to it. When stored, each of the first three is a digest."""

    data: bytes
    pdb: bytes = b""
    link_map: bytes = b""
    pdb_name: str = ""
    diagnostics: tuple[Diagnostic, ...] = ()
    anchors: tuple[Anchor, ...] | None = None
    seconds: float = 0.0


_Candidates = list[tuple[bytes, Result]]
_DECODERS: dict[Any, Callable[[bytes], Any]] = {
    kind: msgspec.msgpack.Decoder(kind).decode for kind in (Result, _Candidates, Inputs)
}


def key_of(*parts: object) -> bytes:
    return hashlib.sha256(msgspec.msgpack.encode((VERSION, parts))).digest()


class Cache:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._stored: set[bytes] = set()
        self._input_sets: dict[bytes, Inputs] = {}

    def get(self, key: bytes) -> Task[Result | None]:
        stored = _decoded(self.store.get(key), Result)
        return stored and (yield from self._whole(stored))

    def put(self, key: bytes, result: Result) -> None:
        self.store.put(key, msgspec.msgpack.encode(self._stored_form(result)))

    def get_direct(
        self, key: bytes, holds: Callable[[bytes, Inputs], bool]
    ) -> Task[tuple[Inputs, Result] | None]:
        """Return the result whose inputs are the files of today."""
        for id, stored in _decoded(self.store.get(key), _Candidates) or ():
            inputs = self._input_sets.get(id) or _decoded((yield from self._blob(id)), Inputs)
            if inputs and holds(id, self._input_sets.setdefault(id, inputs)):
                result = yield from self._whole(stored)
                return result and (inputs, result)
        return None

    def put_direct(self, key: bytes, inputs: Inputs, result: Result) -> None:
        id = self._put_blob(msgspec.msgpack.encode(inputs))
        others = [pair for pair in _decoded(self.store.get(key), _Candidates) or () if pair[0] != id]
        self.store.put(key, msgspec.msgpack.encode([(id, self._stored_form(result)), *others][:_CANDIDATES]))

    def _whole(self, stored: Result) -> Task[Result | None]:
        parts = {}
        for field in ("data", "pdb", "link_map"):
            if digest := getattr(stored, field):
                parts[field] = yield from self._blob(digest)
        return (
            None
            if not parts.get("data") or None in parts.values()
            else msgspec.structs.replace(stored, **parts)
        )

    def _stored_form(self, result: Result) -> Result:
        digests = {field: self._put_blob(getattr(result, field)) for field in ("data", "pdb", "link_map")}
        return msgspec.structs.replace(result, **digests)

    def _blob(self, digest: bytes) -> Task[bytes | None]:
        yield from ()
        data = self.store.get(digest)
        if data is None or hashlib.sha256(data).digest() != digest:
            return None
        self._stored.add(digest)
        return data

    def _put_blob(self, data: bytes) -> bytes:
        digest = hashlib.sha256(data).digest() if data else b""
        if digest and digest not in self._stored:
            self._stored.add(digest)
            self.store.put(digest, data)
        return digest


def _decoded(data: bytes | None, kind: Any) -> Any:
    try:
        return data and _DECODERS[kind](data)
    except (msgspec.DecodeError, RecursionError):
        return None
