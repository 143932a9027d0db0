"""What a shared cache must do: keep bytes under names such as `ac/<64 hex digits>`."""

from collections.abc import Callable
from io import BytesIO
from typing import Protocol

MAX_BYTES = 64 << 20
CHUNK_BYTES = 64 << 10

Progress = Callable[[int], None]  # is told of the bytes that have just moved


class Trouble(Exception):
    """A request failed. `what` continues "the shared cache ...", and holds no credentials."""

    def __init__(self, what: str, remedy: str | None = None) -> None:
        self.what, self.remedy = what, remedy


class Backend(Protocol):
    """Its methods block, run on many threads at once, and raise `Trouble`."""

    shown: str

    def get(self, name: str, progress: Progress) -> bytes | None: ...

    def has(self, name: str, size: int, progress: Progress) -> bool: ...

    def put(self, name: str, data: bytes, progress: Progress) -> None: ...

    def close(self) -> None: ...


class Metered(BytesIO):
    """An upload, which tells how fast it is read."""

    def __init__(self, data: bytes, progress: Progress) -> None:
        super().__init__(data)
        self._progress = progress

    def read(self, size: int | None = -1) -> bytes:
        self._progress(len(chunk := super().read(size)))
        return chunk


def read_all(read: Callable[[int], bytes], progress: Progress) -> bytes:
    whole = BytesIO()
    while chunk := read(CHUNK_BYTES):
        progress(whole.write(chunk))
        if whole.tell() > MAX_BYTES:
            raise Trouble(f"sent a file of more than {MAX_BYTES >> 20} MB")
    return whole.getvalue()
