"""MD5's block function without MD5's ending, which `hashlib` always adds.

The system's own MD5 does about 750 MB/s and the Python one 1.4 MB/s, so that is only the fallback.
"""

import ctypes
import math
import struct
import sys
from collections.abc import Callable
from functools import cache

_STATE = struct.Struct("<4I")
_SHIFTS = ((7, 12, 17, 22), (5, 9, 14, 20), (4, 11, 16, 23), (6, 10, 15, 21))
_WORD = 0xFFFFFFFF


def state_after(blocks: bytes) -> bytes:
    """Return the four state words after `blocks`, whose length is a multiple of 64."""
    return (native() or portable)(blocks)


def portable(blocks: bytes) -> bytes:
    """The block function of RFC 1321."""
    sines = [int(abs(math.sin(step + 1)) * 2**32) for step in range(64)]
    state: tuple[int, ...] = (0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476)
    for words in struct.iter_unpack("<16I", blocks):
        a, b, c, d = state
        for step in range(64):
            if step < 16:
                mixed, index = (b & c) | (~b & d), step
            elif step < 32:
                mixed, index = (d & b) | (~d & c), 5 * step + 1
            elif step < 48:
                mixed, index = b ^ c ^ d, 3 * step + 5
            else:
                mixed, index = c ^ (b | ~d), 7 * step
            total = (a + mixed + sines[step] + words[index % 16]) & _WORD
            shift = _SHIFTS[step // 16][step % 4]
            a, b, c, d = d, (b + (total << shift | total >> (32 - shift))) & _WORD, b, c
        state = tuple((old + new) & _WORD for old, new in zip(state, (a, b, c, d), strict=True))
    return _STATE.pack(*state)


@cache
def native() -> Callable[[bytes], bytes] | None:
    """Bind the MD5 of Windows, or of the OpenSSL behind `hashlib`, if it passes a known answer."""
    try:
        if sys.platform == "win32":
            library = ctypes.WinDLL("ntdll")
            start, update, state_offset = library.MD5Init, library.MD5Update, 8
        else:
            import _hashlib

            library = ctypes.CDLL(getattr(_hashlib, "__file__", None))
            start, update, state_offset = library.MD5_Init, library.MD5_Update, 0
    except (ImportError, OSError, AttributeError):
        return None

    def run(blocks: bytes) -> bytes:
        context = ctypes.create_string_buffer(256)
        start(context)
        update(context, blocks, ctypes.c_size_t(len(blocks)))
        return context.raw[state_offset : state_offset + _STATE.size]

    empty_message = b"\x80".ljust(64, b"\0")
    return run if run(empty_message).hex() == "d41d8cd98f00b204e9800998ecf8427e" else None
