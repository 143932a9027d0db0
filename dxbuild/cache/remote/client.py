"""One build's dealings with a shared cache: checked downloads, and uploads of only what it lacks.

Knows entries and blobs as bytes. Each public method returns at once, and no future fails.
"""

import hashlib
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future

from dxbuild.cache.remote import action_result
from dxbuild.cache.remote.backend import Backend, Trouble
from dxbuild.cache.remote.traffic import Traffic
from dxbuild.diagnostics import Diagnostic

# Given the entry that the cache has, if any, returns the entry that it should have, or None to leave it.
Revise = Callable[[bytes | None], bytes | None]


class Client:
    def __init__(self, place: Backend) -> None:
        self._place = place
        self._traffic = Traffic()
        self._refusal: Trouble | None = None  # of an upload; downloads go on
        self._corrupt: set[str] = set()
        self._present: set[bytes] = set()
        self._turns: dict[bytes, threading.Lock] = {}

    @property
    def gave_up(self) -> bool:
        return self._traffic.trouble is not None

    @property
    def takes_uploads(self) -> bool:
        return not (self.gave_up or self._refusal)

    def entry(self, key: bytes) -> Future[bytes | None]:
        return self._traffic.start(lambda: self._entry(key))

    def blob(self, digest: bytes) -> Future[bytes | None]:
        return self._traffic.start(lambda: self._blob(digest))

    def upload(self, key: bytes, revise: Revise, blobs: Mapping[bytes, bytes]) -> Future[None]:
        return self._traffic.start(lambda: self._upload(key, revise, blobs))

    def close(self) -> list[Diagnostic]:
        """Stop, and return one warning if anything went wrong."""
        warnings = self._warnings()
        self._traffic.stop()
        self._place.close()
        return warnings

    def _warnings(self) -> list[Diagnostic]:
        if trouble := self._traffic.trouble:
            outcome = "the build went on without it"
        elif trouble := self._refusal:
            outcome = "uploads were stopped"
        elif corrupt := sorted(self._corrupt.copy()):
            trouble = Trouble(f"has corrupt files, such as {corrupt[0]}", "remove them, and upload again")
            outcome = "they were not used"
        else:
            return []
        message = f"the shared cache '{self._place.shown}' {trouble.what}; {outcome}"
        return [Diagnostic("warning", message, remedy=trouble.remedy)]

    def _entry(self, key: bytes) -> bytes | None:
        return self._get(f"ac/{key.hex()}", lambda message: action_result.unwrap(key, message))

    def _blob(self, digest: bytes) -> bytes | None:
        def checked(data: bytes) -> bytes | None:
            return data if hashlib.sha256(data).digest() == digest else None

        if data := self._get(f"cas/{digest.hex()}", checked):
            self._present.add(digest)
        return data

    def _get(self, name: str, checked: Callable[[bytes], bytes | None]) -> bytes | None:
        with self._traffic.request() as progress:
            data = self._place.get(name, progress)
        if data is not None and (data := checked(data)) is None:
            self._corrupt.add(name)
        return data

    def _upload(self, key: bytes, revise: Revise, blobs: Mapping[bytes, bytes]) -> None:
        """Blobs go first. They are looked for even if the entry is there, as a server evicts them singly."""
        try:
            for digest, data in blobs.items():
                self._supply(digest, data)
            if not self._refusal and (entry := revise(self._entry(key))):
                self._put(f"ac/{key.hex()}", action_result.wrap(key, entry))
        except Trouble as trouble:
            self._refusal = self._refusal or trouble

    def _supply(self, digest: bytes, data: bytes) -> None:
        name = f"cas/{digest.hex()}"
        with self._turns.setdefault(digest, threading.Lock()):
            if self._refusal:
                raise self._refusal
            if digest not in self._present:
                with self._traffic.request() as progress:
                    there = name not in self._corrupt and self._place.has(name, len(data), progress)
                if not there:
                    self._put(name, data)
                self._present.add(digest)

    def _put(self, name: str, data: bytes) -> None:
        with self._traffic.request() as progress:
            self._place.put(name, data, progress)
