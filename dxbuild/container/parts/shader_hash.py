"""HASH: the MD5 by which PIX and drivers know a shader (`DxilShaderHash`)."""

import hashlib
from typing import Annotated

from dxbuild.container.parts.fields import Bool, Bytes
from dxbuild.container.parts.layout import At, Reader, Record, pack


class ShaderHash(Record):
    includes_source: Annotated[bool, Bool(1)]  # -Zss: a hash of the debug module, which cannot be recomputed
    digest: Annotated[bytes, Bytes(16), At(4)]


def of_bitcode(bitcode: bytes) -> ShaderHash:
    return ShaderHash(False, hashlib.md5(bitcode, usedforsecurity=False).digest())


def decode(data: bytes) -> ShaderHash:
    return Reader("HASH", data).record(ShaderHash, 20)


def encode(shader_hash: ShaderHash) -> bytes:
    return pack(shader_hash)
