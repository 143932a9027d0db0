"""VERS: the compiler that built a library (`DxilCompilerVersion`). DXC links only libraries that agree."""

from typing import Annotated

from dxbuild.container.parts.fields import U16, U32, Text
from dxbuild.container.parts.layout import Dumped, Reader, Record, pack, padded


class CompilerVersion(Record):
    major: U16
    minor: U16
    flags: U32 = 0
    commit_count: U32 = 0
    strings_size: Annotated[U32, Dumped.NEVER] = 0
    commit_sha: Annotated[str, Text()] = ""
    custom_version_string: Annotated[str, Text()] = ""


def decode(data: bytes) -> CompilerVersion:
    reader = Reader("VERS", data)
    version = reader.record(CompilerVersion, 16)
    strings = reader.read(version.strings_size, "the version strings").decode(errors="replace")
    version.commit_sha, version.custom_version_string, _ = (strings + "\0\0").split("\0", 2)
    return version


def encode(version: CompilerVersion) -> bytes:
    strings = f"{version.commit_sha}\0{version.custom_version_string}\0".encode()
    return padded(pack(version, strings_size=len(strings)) + strings)
