"""The names that ShaderMake gives to outputs."""

import posixpath
import re
import struct
import sys

from dxbuild.files.names import tidy
from dxbuild.importers.shadermake.config import Line

_MASK = (1 << 64) - 1


def shader_name(line: Line, flatten: bool) -> str:
    """Return the output's path without a permutation's hash or an extension."""
    given, source = line.given, tidy(line.source)
    name = posixpath.splitext(re.sub(r"^(\.\./)+", "", posixpath.normpath(source)))[0]
    if flatten or "output" in given or re.match(r"/|[A-Za-z]:", source):
        name = posixpath.basename(name)
    name += ("" if given["entryPoint"] == "main" else f"_{given['entryPoint']}") + given["outputSuffix"]
    return posixpath.normpath(posixpath.join(tidy(given["output"]), name))


def array_name(name: str, format: str) -> str:
    """ShaderMake replaces only dots; with any other such character, its header would not compile."""
    return re.sub(r"[^\w\x80-\U0010ffff]", "_", f"g_{posixpath.basename(name)}_{format}")


def permutation_name(name: str, key: str) -> str:
    """ShaderMake uses std::hash, which is Microsoft's on Windows and libstdc++'s on Linux."""
    value = (fnv1a if sys.platform == "win32" else murmur)(key.encode())
    return f"{name}_{(value ^ value >> 32) & 0xFFFFFFFF:08X}" if key else name


def fnv1a(data: bytes) -> int:
    value = 0xCBF29CE484222325
    for byte in data:
        value = (value ^ byte) * 0x100000001B3 & _MASK
    return value


def murmur(data: bytes) -> int:
    """MurmurHash64A, with libstdc++'s seed."""
    factor, whole = 0xC6A4A7935BD1E995, len(data) & ~7

    def mixed(value: int) -> int:
        return value ^ value >> 47

    value = 0xC70F6907 ^ len(data) * factor & _MASK
    for (word,) in struct.iter_unpack("<Q", data[:whole]):
        value = (value ^ mixed(word * factor & _MASK) * factor) * factor & _MASK
    if data[whole:]:
        value = (value ^ int.from_bytes(data[whole:], "little")) * factor & _MASK
    return mixed(mixed(value) * factor & _MASK)
