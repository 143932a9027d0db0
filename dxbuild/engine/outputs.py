"""The output folder: replace files atomically, know which are ours, and remove no others."""

import errno
import hashlib
import os
import stat
import sys
import time
from collections.abc import Collection, Iterable
from contextlib import suppress

from msgspec import Struct

from dxbuild.engine.journal import Journal
from dxbuild.engine.stamps import MISSING, aged_stamp, facts, native, stamp
from dxbuild.errors import DxbuildError
from dxbuild.project import names

STATE_FOLDER = ".dxbuild"
_TEMPORARY = ".dxbuild-tmp"
_HELD_OPEN_SECONDS = 3


class Owned(Struct, array_like=True, gc=False):
    """A file that we wrote, or were about to. With no digest, one that is ours no more."""

    name: str
    digest: bytes = b""
    stamp: int = MISSING  # while the file has this stamp, it has this digest
    earlier: bytes = b""  # what it still holds if the build died before replacing it


_NOT_OURS = Owned("")


def write_atomically(path: str, data: bytes, temporary: str | None = None) -> int:
    """Replace the file at `path`. Return a stamp that any later write will change, or MISSING."""
    path = os.path.abspath(path)
    beside = native(os.path.join(os.path.dirname(path), temporary or f"{_TEMPORARY}-{os.getpid()}"))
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
            _remove(aside)
        return None


def _remove(path: str) -> None:
    if sys.platform == "win32":
        os.chmod(path, stat.S_IWRITE)
    os.remove(path)


class Outputs:
    """Names are relative to `folder`. The list of our files outlives other state, so it is stored apart."""

    def __init__(self, folder: str, ledger: str) -> None:
        self.folder = folder
        self.journal: Journal[Owned] = Journal(ledger, b"dxbuild outputs 1\n", Owned)
        latest = {owned.name: owned for owned in self.journal.load()}
        self.owned = {name: owned for name, owned in latest.items() if owned.digest}
        self._prefix = os.path.join(folder, "")

    def path(self, name: str) -> str:
        return self._prefix + name

    def holds(self, name: str, digest: bytes) -> bool:
        """Say whether the file `name` has the content `digest`."""
        owned, path = self.owned.get(name), self._prefix + name
        if owned and owned.stamp and owned.stamp == stamp(path):
            return owned.digest == digest
        noted, aged = aged_stamp(path)
        if not noted or _digest_of(path) != digest:
            return False
        self._note(Owned(name, digest, noted if aged else MISSING))
        return True

    def stamps(self, names: Iterable[str]) -> dict[str, int] | None:
        """Return the stamps that vouch for the files `names`, by path, or None if one has none yet."""
        stamps = {self._prefix + name: self.owned.get(name, _NOT_OURS).stamp for name in names}
        return stamps if all(stamps.values()) else None

    def read(self, name: str, digest: bytes) -> bytes:
        with suppress(OSError), open(native(self.path(name)), "rb") as stream:
            if hashlib.sha256(data := stream.read()).digest() == digest:
                return data
        raise DxbuildError(f"'{self.path(name)}' is missing or was changed", remedy="build all targets again")

    def publish(self, name: str, data: bytes, digest: bytes) -> bool:
        """Make the file `name` hold `data`, and say whether it had to be written."""
        if self.holds(name, digest):
            return False
        earlier = self.owned.get(name, _NOT_OURS)
        self._note(Owned(name, digest, MISSING, earlier.earlier or earlier.digest))
        try:
            self.journal.flush()
        except OSError as error:
            raise cannot_write(self.journal.path, error) from None
        self._note(Owned(name, digest, write_atomically(self.path(name), data, _TEMPORARY)))
        return True

    def adopt(self, name: str, digest: bytes) -> None:
        """Take the build state's word for a file of ours, in case the list has lost it."""
        if name not in self.owned:
            self._note(Owned(name, digest))

    def remove_all_but(self, wanted: Collection[str]) -> list[str]:
        """Remove our other files, except those that someone has since put other content in."""
        removed = []
        unwanted = [name for name in self.owned if name not in wanted]
        by_folded = {name.casefold(): name for name in wanted} if unwanted else {}
        for name in unwanted:
            owned, path = self.owned[name], native(self.path(name))
            twin = by_folded.get(name.casefold())  # on Windows, the same file
            safe = not names.fault_in(name.removeprefix(f"{STATE_FOLDER}/"))
            if safe and not (twin and stamp(path) == stamp(self.path(twin))):
                if (owned.stamp and owned.stamp == stamp(path)) or _digest_of(path) in (
                    owned.digest,
                    owned.earlier,
                ):
                    try:
                        _remove(path)
                    except OSError:
                        continue  # it stays on the list, for the next build to try
                    removed.append(name)
                self._tidy(name)
            self._note(Owned(name))
        return removed

    def remove_leftovers(self) -> None:
        """Remove the temporary file of a build that was killed."""
        for folder in {os.path.dirname(name) for name, owned in self.owned.items() if not owned.stamp}:
            with suppress(OSError):
                os.remove(native(os.path.join(self.folder, folder, _TEMPORARY)))

    def close(self) -> None:
        if self.journal.count > 1.5 * len(self.owned) + 200:
            self.journal.rewrite(self.owned.values())
        self.journal.close()

    def _note(self, owned: Owned) -> None:
        if self.owned.get(owned.name) != owned:
            self.journal.add(owned)
        if owned.digest:
            self.owned[owned.name] = owned
        else:
            self.owned.pop(owned.name, None)

    def _tidy(self, name: str) -> None:
        with suppress(OSError):
            while name := os.path.dirname(name):
                os.rmdir(native(self.path(name)))


def _digest_of(path: str) -> bytes | None:
    try:
        if not os.path.isfile(native(path)):
            return None
        with open(native(path), "rb") as stream:
            return hashlib.file_digest(stream, "sha256").digest()
    except OSError:
        return None
