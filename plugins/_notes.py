"""Keep a large value in a step's note. Every note is loaded by every build that has work to do."""

import base64
import zlib
from typing import TypeVar

import msgspec

Value = TypeVar("Value")


def pack(value: object) -> str:
    return base64.b64encode(zlib.compress(msgspec.json.encode(value))).decode()


def unpack(note: str, kind: type[Value]) -> Value:
    return msgspec.json.decode(zlib.decompress(base64.b64decode(note)), type=kind)
