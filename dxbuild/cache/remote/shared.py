"""The local cache with a shared one behind it. What is downloaded is kept locally."""

import hashlib
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait

import msgspec

from dxbuild.cache.remote.address import backend_at
from dxbuild.cache.remote.backend import MAX_BYTES
from dxbuild.cache.remote.client import Client, Revise
from dxbuild.cache.results import MOST_CANDIDATES, Cache, Candidates, Hit, Holds, Result, decoded, merged
from dxbuild.cache.sqlite import LocalStore
from dxbuild.diagnostics import Diagnostic
from dxbuild.files.inputs import Inputs
from dxbuild.futures import Task

REST_SECONDS = 300.0  # how long `dxbuild watch` leaves a cache alone after giving up on it
_WAITING_BYTES = 64 << 20  # of uploads; beyond this, steps wait for them


class SharedCache(Cache):
    def __init__(self, store: LocalStore, address: str, upload: bool) -> None:
        super().__init__(store)
        self._client = Client(backend_at(address, upload))
        self._upload = upload
        self._downloads: dict[bytes, Future[bytes | None]] = {}  # those under way, and those that missed
        self._shared: set[bytes] = set()  # the keys of results that came from there, or are on their way
        self._uploads: deque[tuple[Future[None], int]] = deque()
        self._waiting_bytes = 0
        self._closed = 0.0

    @property
    def uploads(self) -> bool:
        return self._upload and self._client.takes_uploads

    @property
    def rests(self) -> bool:
        return self._client.gave_up and time.monotonic() < self._closed + REST_SECONDS

    def get(self, key: bytes) -> Task[Result | None]:
        yield from self._make_room()
        if result := (yield from super().get(key)):
            self._offer(key, result)
        elif result := (yield from self._whole(decoded((yield self._client.entry(key)), Result))):
            super().put(key, result)
            self._shared.add(key)
        return result

    def put(self, key: bytes, result: Result) -> None:
        super().put(key, result)
        self._offer(key, result)

    def get_direct(self, key: bytes, holds: Holds) -> Task[Hit | None]:
        yield from self._make_room()
        if hit := (yield from super().get_direct(key, holds)):
            self._offer_direct(key, hit)
            if self.uploads and (text_key := hit.candidate.text_key):
                yield from self._offer_stored(text_key)
            return hit
        candidates = (decoded((yield self._client.entry(key)), Candidates) or [])[:MOST_CANDIDATES]
        # One round trip for all input sets. A target's variants have the same ones, as a rule.
        yield from self._blobs([found.inputs for found in candidates if found.inputs not in self._input_sets])
        if hit := (yield from self._match(candidates, holds)):
            self._add(key, hit.inputs, hit.result, hit.candidate.text_key)
        return hit

    def put_direct(self, key: bytes, inputs: Inputs, result: Result, text_key: bytes = b"") -> None:
        self._offer_direct(key, Hit(inputs, result, self._add(key, inputs, result, text_key)))

    def drain(self, tick: Callable[[], None]) -> None:
        for upload, _ in self._uploads:
            while wait([upload], 0.05).not_done:
                tick()

    def close(self) -> list[Diagnostic]:
        self._closed = time.monotonic()
        return self._client.close()

    def _blobs(self, digests: Sequence[bytes]) -> Task[list[bytes | None]]:
        found = yield from super()._blobs(digests)
        downloads = {}
        for index, digest in enumerate(digests):
            if found[index] is None:
                downloads[index] = self._downloads.get(digest) or self._client.blob(digest)
                self._downloads[digest] = downloads[index]
        for index, download in downloads.items():
            found[index] = data = yield download
            if data and self._downloads.pop(digests[index], None):
                self._put_blob(data)
        return found

    def _offer_stored(self, key: bytes) -> Task[None]:
        if key not in self._shared and (result := (yield from super().get(key))):
            self._offer(key, result)

    def _offer(self, key: bytes, result: Result) -> None:
        if self.uploads and key not in self._shared:
            self._shared.add(key)
            ours = self._stored_form(result)

            def revise(entry: bytes | None) -> bytes | None:
                theirs = decoded(entry, Result)
                return None if theirs and theirs.parts == ours.parts else msgspec.msgpack.encode(ours)

            self._send(key, revise, result.parts)

    def _offer_direct(self, key: bytes, hit: Hit) -> None:
        ours = hit.candidate

        def revise(entry: bytes | None) -> bytes | None:
            theirs = decoded(entry, Candidates) or []
            if any(
                (other.inputs, other.stored.parts) == (ours.inputs, ours.stored.parts) for other in theirs
            ):
                return None
            return msgspec.msgpack.encode(merged(ours, theirs))

        if self.uploads:
            self._send(key, revise, [msgspec.msgpack.encode(hit.inputs), *hit.result.parts])

    def _send(self, key: bytes, revise: Revise, parts: Sequence[bytes]) -> None:
        if max(map(len, parts)) <= MAX_BYTES:
            blobs = {hashlib.sha256(data).digest(): data for data in parts if data}
            size = sum(map(len, parts))
            self._uploads.append((self._client.upload(key, revise, blobs), size))
            self._waiting_bytes += size

    def _make_room(self) -> Task[None]:
        while self._uploads:
            oldest, size = self._uploads[0]
            if oldest.done():
                self._uploads.popleft()
                self._waiting_bytes -= size
            elif self._waiting_bytes > _WAITING_BYTES:
                yield self._uploads[-1][0]
            else:
                return
