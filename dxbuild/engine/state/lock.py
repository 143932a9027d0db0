"""Make the builds of one output folder take turns. The system frees the lock if its holder dies.

This uses no locking library, because importing `filelock` took a sixth of a build's start-up.
"""

import errno
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from dxbuild.engine.workspace import STATE_FOLDER
from dxbuild.files.atomic import cannot_write
from dxbuild.files.stamps import native

# Any other error means that the lock is held: Wine sets no number for that.
_NO_LOCKS = (errno.EINVAL, errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)


@contextmanager
def turn(out: str, on_wait: Callable[[str], None]) -> Iterator[None]:
    folder = os.path.join(out, STATE_FOLDER)
    try:
        os.makedirs(native(folder), exist_ok=True)
        lock = os.open(native(os.path.join(folder, "lock")), os.O_RDWR | os.O_CREAT, 0o666)
    except OSError as error:
        raise cannot_write(out, error) from None
    try:
        if not _take(lock):
            on_wait(out)
            while not _take(lock):
                time.sleep(0.05)
        yield
    finally:
        os.close(lock)


def _take(lock: int) -> bool:
    """A file system that has no locks is built in without one."""
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(lock, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return error.errno in _NO_LOCKS
    return True
