"""Keep the splits of large passages on disk, so that no worker and no later build splits a header again.

    file = crc32:u32 passage      (in MessagePack; it is named by a digest of its text and of the splitter)

A torn file fails its checksum, so files are written in place. Trouble with the folder costs only time.
"""

import hashlib
import os
import zlib
from contextlib import suppress
from functools import cache, lru_cache

import msgspec

from dxbuild.files.code import portable_code_digest
from dxbuild.hlsl.split import Passage, split_passage

LEAST_BYTES = 2048  # a shorter text is split about as soon as a file is written and read
MOST_BYTES = 64 << 20  # of all files. A large engine has 10 MB
_PRUNES_ONE_IN = 64
_decode = msgspec.msgpack.Decoder(Passage).decode
_folder = ""


def use_folder(folder: str) -> None:
    """From now on, keep this process's splits in `folder`; nowhere if it is empty."""
    global _folder
    _folder = folder
    if folder:
        _splitter()  # while its files are still those that were imported


@lru_cache(maxsize=1 << 12)
def passage_of(stretches: tuple[bytes, ...]) -> Passage:
    """As `split_passage`, which it calls only for a text that is not on the shelf."""
    if not _folder or sum(map(len, stretches)) < LEAST_BYTES:
        return split_passage(stretches)
    key = hashlib.sha256(b"#line ".join((_splitter(), *stretches))).digest()
    path = os.path.join(_folder, key[:16].hex())
    if passage := _read(path, key):
        return passage
    passage = split_passage(stretches)
    with suppress(OSError, UnicodeEncodeError):  # MessagePack holds no text that is not UTF-8
        _write(path, key, passage)
        if key[0] % _PRUNES_ONE_IN == 0:
            _prune()
    return passage


@cache
def _splitter() -> bytes:
    return portable_code_digest(("hlsl",)).encode()


def _read(path: str, key: bytes) -> Passage | None:
    with suppress(OSError, msgspec.DecodeError), open(path, "rb") as file:
        checksum, body = file.read(4), file.read()
        if checksum == _checksum(key, body):
            return _decode(body)
    return None


def _write(path: str, key: bytes, passage: Passage) -> None:
    body = msgspec.msgpack.encode(passage)
    os.makedirs(_folder, exist_ok=True)
    with open(path, "wb") as file:
        file.write(_checksum(key, body) + body)


def _checksum(key: bytes, body: bytes) -> bytes:
    return zlib.crc32(body, zlib.crc32(key)).to_bytes(4, "little")


def _prune() -> None:
    """Remove the oldest files, until the rest fit."""
    with os.scandir(_folder) as entries:
        newest_first = sorted(entries, key=lambda entry: -entry.stat().st_mtime)
    total = 0
    for entry in newest_first:
        total += entry.stat().st_size
        if total > MOST_BYTES:
            os.remove(entry.path)
