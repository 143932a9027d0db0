"""The digest of a file, without reading it again while its stamp stays the same."""

import hashlib
import os

from dxbuild.files.stamps import MISSING, aged_stamp, native

# A digest, after the stamp that vouches for it. That is MISSING if the file was too new to have one.
Hashed = tuple[int, bytes]


def hash_file(path: str, known: Hashed | None = None, noted: tuple[int, bool] | None = None) -> Hashed:
    """Return `known` if it still holds, or else read the file. Raises OSError.

    `noted` is the file's `aged_stamp`, if the caller has just taken it.
    """
    stamp, aged = noted or aged_stamp(path)
    if known and stamp and known[0] == stamp:
        return known
    if not (stamp and os.path.isfile(native(path))):  # opening a pipe would wait for ever
        raise FileNotFoundError(path)
    with open(native(path), "rb") as stream:
        return stamp if aged else MISSING, hashlib.file_digest(stream, "sha256").digest()
