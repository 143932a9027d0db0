"""The output folder: replace files atomically, know which are ours, and remove no others."""

import hashlib
import os
from collections.abc import Collection, Iterable
from contextlib import suppress

from msgspec import Struct

from dxbuild.engine.state.journal import Journal
from dxbuild.engine.workspace import STATE_FOLDER
from dxbuild.errors import DxbuildError
from dxbuild.files import names
from dxbuild.files.atomic import TEMPORARY, cannot_write, remove, write_atomically
from dxbuild.files.stamps import MISSING, aged_stamp, native, stamp


class Owned(Struct, array_like=True, gc=False):
    """A file that we wrote, or were about to. With no digest, one that is ours no more."""

    name: str
    digest: bytes = b""
    stamp: int = MISSING  # while the file has this stamp, it has this digest
    earlier: bytes = b""  # what it still holds if the build died before replacing it


_NOT_OURS = Owned("")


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
        self._note(Owned(name, digest, write_atomically(self.path(name), data, TEMPORARY)))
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
                        remove(path)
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
                os.remove(native(os.path.join(self.folder, folder, TEMPORARY)))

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
