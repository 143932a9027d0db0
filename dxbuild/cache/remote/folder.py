"""A shared cache in a folder, such as a network share. Files appear by rename, so no one needs a lock."""

import os
import shutil
from contextlib import suppress

from dxbuild.cache.remote.backend import CHUNK_BYTES, Metered, Progress, Trouble, read_all


class Folder:
    def __init__(self, path: str, create: bool) -> None:
        self.shown = path
        self._path = os.path.abspath(os.path.expanduser(path))
        self._may_be_missing = create

    def get(self, name: str, progress: Progress) -> bytes | None:
        try:
            with open(os.path.join(self._path, name), "rb") as file:
                return read_all(file.read, progress)
        except FileNotFoundError:
            if not (self._may_be_missing or os.path.isdir(self._path)):
                raise Trouble("does not exist", "mount it, or mend DXBUILD_REMOTE_CACHE") from None
            self._may_be_missing = True
            return None
        except OSError as error:
            raise Trouble(f"cannot be read: {error.strerror}") from None

    def has(self, name: str, size: int, progress: Progress) -> bool:
        try:
            return os.path.getsize(os.path.join(self._path, name)) == size
        except OSError:
            return False

    def put(self, name: str, data: bytes, progress: Progress) -> None:
        path = os.path.join(self._path, name)
        temporary = f"{path}.{os.urandom(6).hex()}.tmp"
        try:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(temporary, "xb") as file:
                shutil.copyfileobj(Metered(data, progress), file, CHUNK_BYTES)
            os.replace(temporary, path)
        except OSError as error:
            with suppress(OSError):
                os.remove(temporary)
            # Windows does not replace a file while another machine reads it. The next upload will.
            if not (os.name == "nt" and error.filename2 and os.path.isfile(path)):
                raise Trouble(f"cannot be written: {error.strerror}") from None

    def close(self) -> None:
        pass
