"""Replace a file so that a reader finds all of the old content or all of the new."""

import errno
import os
import stat
import sys
import time
from contextlib import suppress

from dxbuild.errors import DxbuildError
from dxbuild.files.stamps import MISSING, facts, native

TEMPORARY = ".dxbuild-tmp"
_HELD_OPEN_SECONDS = 3


def write_atomically(path: str, data: bytes, temporary: str | None = None) -> int:
    """Replace the file at `path`. Return a stamp that any later write will change, or MISSING."""
    path = os.path.abspath(path)
    beside = native(os.path.join(os.path.dirname(path), temporary or f"{TEMPORARY}-{os.getpid()}"))
    # File systems stamp with a coarse clock, so no later write gets this very time.
    written = time.time_ns() // 200 * 200 + 100
    try:
        if not os.path.isdir(os.path.dirname(beside)):
            os.makedirs(os.path.dirname(beside), exist_ok=True)
        with open(beside, "wb") as stream:
            stream.write(data)
        with suppress(OSError):
            os.utime(beside, ns=(written, written))
        _replace(beside, native(path))
    except BaseException as error:
        with suppress(OSError):
            os.remove(beside)
        if isinstance(error, OSError):
            raise cannot_write(path, error) from None
        raise
    found = facts(path)
    return hash(found) if found and found[1] == written else MISSING


def cannot_write(path: str, error: OSError) -> DxbuildError:
    remedy = "check that its folder is writable, and that no other file or folder is in the way"
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        remedy = "free some disk space and build again"
    elif sys.platform == "win32" and isinstance(error, PermissionError):
        remedy = "close the program that holds it open, or have that program open it with FILE_SHARE_DELETE"
    return DxbuildError(f"cannot write '{path}': {error.strerror}", remedy=remedy)


def _replace(source: str, path: str) -> None:
    """Windows refuses to replace an open file. It may allow moving it aside, or the reader may finish."""
    deadline = time.monotonic() + _HELD_OPEN_SECONDS
    while True:
        try:
            return os.replace(source, path)
        except PermissionError:
            if sys.platform != "win32" or time.monotonic() > deadline or os.path.isdir(path):
                raise
        aside = f"{source}-{time.time_ns()}"
        try:
            os.rename(path, aside)
        except OSError:
            time.sleep(0.02)
            continue
        os.replace(source, path)
        with suppress(OSError):
            remove(aside)
        return None


def remove(path: str) -> None:
    if sys.platform == "win32":
        os.chmod(path, stat.S_IWRITE)
    os.remove(path)
