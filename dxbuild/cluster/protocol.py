"""What a client and a machine say to each other, as the argument and the result of a Dask task."""

import hashlib
from pathlib import Path

from msgspec import Struct

from dxbuild.workers import protocol

_MACHINE_CODE = "container/**/* dxc/* ir/* link/**/* cluster/* workers/*"

Pack = list[bytes]  # files, which a machine keeps by their SHA-256


class Terms(Struct, frozen=True, array_like=True):
    """What a build asks of a machine."""

    build: str  # the Dask client's id
    compiler: str  # a digest
    compiler_name: str
    timeout: float
    max_memory: int


class Item(Struct, frozen=True, array_like=True):
    """A job without its bulk: a compile's inputs are in the file `listing`, and a library is a digest."""

    job: protocol.Compile | protocol.Link
    listing: bytes = b""


class Batch(Struct, frozen=True, array_like=True):
    terms: Terms
    packs: list[int]  # where the items' files are
    items: list[Item]


class BatchResult(Struct, frozen=True, array_like=True):
    machine: str  # its address
    replies: list[
        protocol.Reply
    ]  # to the first items; a compile that read just what was scanned lists no inputs
    seconds: float = 0.0
    objection: str | None = None  # why the machine cannot go on; it continues "it ..."


def code_digest() -> str:
    """Return a digest of the part of dxbuild that machines run, whatever a checkout did to line ends."""
    package = Path(__file__).parents[1]
    files = (path for pattern in _MACHINE_CODE.split() for path in package.glob(f"{pattern}.py"))
    digests = sorted(hashlib.sha256(path.read_bytes().replace(b"\r", b"")).digest() for path in files)
    return hashlib.sha256(b"".join(digests)).hexdigest()
