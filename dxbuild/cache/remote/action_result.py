"""Wrap a cache entry as Bazel's `ActionResult`, the only thing that stock servers accept under `/ac/`.

    ActionResult { bytes stdout_raw = 5; }      stdout_raw = SHA-256(key + entry), entry

An entry's key says nothing about its bytes, so it carries this checksum. Servers add fields of their own.
"""

import hashlib
from io import BytesIO

_STDOUT_RAW = 5 << 3 | 2
_FIXED_BYTES = {1: 8, 5: 4}  # by protobuf's wire type; 0 is a number, and 2 has a length


def wrap(key: bytes, entry: bytes) -> bytes:
    body = hashlib.sha256(key + entry).digest() + entry
    head, size = bytearray([_STDOUT_RAW]), len(body)
    while size > 0x7F:
        head.append(size & 0x7F | 0x80)
        size >>= 7
    return bytes([*head, size]) + body


def unwrap(key: bytes, message: bytes) -> bytes | None:
    """Return None unless `message` holds a whole entry for `key`."""
    stream = BytesIO(message)
    for _ in range(64):  # an ActionResult of ours has two or three fields
        tag = _number(stream)
        size = _FIXED_BYTES.get(tag & 7) or _number(stream)
        body = stream.read(min(size, len(message))) if tag & 7 else b""
        if tag == _STDOUT_RAW:
            return body[32:] if hashlib.sha256(key + body[32:]).digest() == body[:32] else None
    return None


def _number(stream: BytesIO) -> int:
    number = 0
    for shift in range(0, 70, 7):
        byte = int.from_bytes(stream.read(1))
        number |= (byte & 0x7F) << shift
        if byte < 0x80:
            break
    return number
