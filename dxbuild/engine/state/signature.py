"""What a step is asked to do, as one value. It is hashed for keys, and compared by field for `explain`."""

import hashlib
from functools import cached_property

import msgspec
from msgspec import Struct
from msgspec.structs import replace

Pairs = tuple[tuple[str, str], ...]


class Signature(Struct, frozen=True, kw_only=True, array_like=True, dict=True):
    """All that decides a step's files, besides its variant, its needs and the bytes that it reads.

    The variants of a target share one signature, so it is made, hashed and stored once for all of them.
    """

    # These decide what the tool gives.
    tool: str = ""  # the compiler's identity
    code: str = ""  # a digest of dxbuild's own code, where that shapes the tool's result
    source: str = ""
    profile: str = ""
    entry: str = ""
    flags: tuple[str, ...] = ()
    include: tuple[str, ...] = ()
    defines: Pairs = ()
    libraries: Pairs = ()  # each name, with its source
    settings: Pairs = ()  # those of one kind of step, under the names that `explain` gives them

    # These decide what is then made of that result.
    version: str = ""  # dxbuild's
    finishing_code: str = ""
    plugins: Pairs = ()  # each name, with its fingerprint
    use: tuple[str, ...] = ()  # the target's name and use, as plugins and the output folder see them

    @cached_property
    def id(self) -> bytes:
        """Names the whole signature, in the build's records."""
        return hashlib.sha256(msgspec.msgpack.encode(self)).digest()[:16]

    @cached_property
    def key(self) -> bytes:
        """Names the part that decides the tool's result, in caches."""
        for_tool = replace(self, version="", finishing_code="", plugins=(), use=())
        return hashlib.sha256(msgspec.msgpack.encode(for_tool)).digest()
