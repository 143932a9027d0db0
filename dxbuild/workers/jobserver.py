"""Share the machine with a parent make or ninja, through the GNU jobserver that MAKEFLAGS names.

The main process holds the tokens, so a worker that dies cannot lose one.
"""

import os
import re
import stat
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress

from dxbuild.workers.pool import Slot

_WAIT_SECONDS = 0.02

# Waits briefly for a token, and returns what gives it back.
_Take = Callable[[], Callable[[], object] | None]


def slot_of(makeflags: str) -> Slot:
    """A jobserver that cannot be reached, as when make has not passed its pipe on, sets no limit."""
    named = re.findall(r"--jobserver-(?:auth|fds)=(\S+)", makeflags)
    take = _connect(named[-1]) if named else None
    if take is None:
        return lambda wanted: nullcontext(True)
    own = threading.Lock()  # every client may run one job without a token

    @contextmanager
    def slot(wanted: Callable[[], bool]) -> Iterator[bool]:
        release = None
        while release is None and wanted():
            release = own.release if own.acquire(blocking=False) else take()
        try:
            yield release is not None
        finally:
            if release:
                release()

    return slot


if sys.platform == "win32":

    def _connect(name: str) -> _Take | None:
        import ctypes

        kernel = ctypes.WinDLL("kernel32")
        kernel.OpenSemaphoreW.restype = ctypes.c_void_p
        semaphore = ctypes.c_void_p(kernel.OpenSemaphoreW(0x00100002, False, name))  # to wait and to release

        def take() -> Callable[[], object] | None:
            got = kernel.WaitForSingleObject(semaphore, int(_WAIT_SECONDS * 1000)) == 0
            return (lambda: kernel.ReleaseSemaphore(semaphore, 1, None)) if got else None

        return take if semaphore else None

else:

    def _connect(name: str) -> _Take | None:
        import select

        try:
            path = name.removeprefix("fifo:") if name.startswith("fifo:") else _inherited(name)
            if not stat.S_ISFIFO(os.stat(path).st_mode):
                return None
            pipe = os.open(path, os.O_RDWR | os.O_NONBLOCK)
        except (OSError, ValueError, OverflowError):
            return None

        def take() -> Callable[[], object] | None:
            if select.select([pipe], [], [], _WAIT_SECONDS)[0]:
                with suppress(BlockingIOError):
                    token = os.read(pipe, 1)
                    return lambda: os.write(pipe, token)
            return None

        return take

    def _inherited(name: str) -> str:
        """Name make's pipe, to open it anew: making the inherited one non-blocking would affect make."""
        reader, writer = map(int, name.split(","))
        # When make keeps its pipe to itself it still names it, and those numbers may be other files by now.
        if not (os.get_inheritable(reader) and reader != writer and os.path.sameopenfile(reader, writer)):
            raise ValueError(name)
        return f"/proc/self/fd/{reader}"
