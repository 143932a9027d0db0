"""The digest in a container's header, which Direct3D checks before it loads a shader.

It is MD5 with another ending (hlsl-specs proposal INF-0004). It shows that the bytes are intact, not that
they passed the validator.
"""

from enum import StrEnum

from dxbuild.container import md5
from dxbuild.container.envelope import MAGIC, NO_DIGEST, PREVIEW_BYPASS, is_preview, read_header, with_digest

_HASHED_FROM = len(MAGIC) + len(NO_DIGEST)


class DigestState(StrEnum):
    SIGNED = "signed"
    DEBUG = "debug"
    UNSIGNED = "unsigned"
    BYPASS = "bypass"
    PREVIEW_BYPASS = "preview bypass"
    WRONG = "wrong"


INTACT = (DigestState.SIGNED, DigestState.DEBUG, DigestState.PREVIEW_BYPASS)
MARKERS = {
    NO_DIGEST: DigestState.UNSIGNED,
    b"\1" * 16: DigestState.BYPASS,
    PREVIEW_BYPASS: DigestState.PREVIEW_BYPASS,
}


def compute_digest(data: bytes, *, debug: bool = False) -> bytes:
    """Return the digest that the container `data` should carry: the retail one, unless `debug`."""
    message = bytes(data[_HASHED_FROM : read_header(data).size])
    size = len(message)
    words = (size << 4 | 0xF, size << 2 | 0x10000000) if debug else (size << 3, size << 1 | 1)
    first, last = ((word & 0xFFFFFFFF).to_bytes(4, "little") for word in words)
    whole = size - size % 64
    rest = message[whole:] + b"\x80"
    if len(rest) <= 56:
        ending = (first + rest).ljust(60, b"\0")
    else:
        ending = rest.ljust(64, b"\0") + first.ljust(60, b"\0")
    return md5.state_after(message[:whole] + ending + last)


def sign(data: bytes, *, like: bytes = b"") -> bytes:
    """Return the container `data` with its retail digest. Validating it first is the caller's duty.

    A preview shader gets its marker instead, if `data` has it already or `like` does. `like` is the
    container that `data` was made from, or what the validator returned for it.
    """
    if is_preview(data) or is_preview(like):
        read_header(data)
        return with_digest(data, PREVIEW_BYPASS)
    return with_digest(data, compute_digest(data))


def digest_state(data: bytes) -> DigestState:
    digest = read_header(data).digest
    if digest in MARKERS:
        return MARKERS[digest]
    if digest == compute_digest(data):
        return DigestState.SIGNED
    return DigestState.DEBUG if digest == compute_digest(data, debug=True) else DigestState.WRONG
