"""Make the builds of one output folder take turns. The system frees the lock if its holder dies."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import filelock

from dxbuild.engine.outputs import STATE_FOLDER, cannot_write
from dxbuild.engine.stamps import native


@contextmanager
def turn(out: str, on_wait: Callable[[str], None]) -> Iterator[None]:
    folder = os.path.join(out, STATE_FOLDER)
    lock = filelock.FileLock(native(os.path.join(folder, "lock")))
    try:
        os.makedirs(native(folder), exist_ok=True)
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            on_wait(out)
            lock.acquire()
    except OSError as error:
        raise cannot_write(out, error) from None
    try:
        yield
    finally:
        lock.release()
