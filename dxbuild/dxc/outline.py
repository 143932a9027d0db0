"""A short record of the pieces that a compile reached, from which `explain` tells what has changed."""

import zlib
from typing import NamedTuple

from dxbuild.dxc.arguments import name_in_mark
from dxbuild.dxc.slice import Slice
from dxbuild.hlsl import Kind
from dxbuild.hlsl.tokens import encode as encode_text

_NAME_BYTES, _MARK_BYTES = 3, 8


class Reached(NamedTuple):
    """A piece that a compile reaches."""

    name: str  # empty for a pragma, and for what is not understood
    file: str
    is_function: bool
    mark: bytes  # a little of its name's digest, then of its fingerprint


def reached(text: Slice) -> list[Reached]:
    found = []
    for piece in text.reached():
        declaration, name = piece.declaration, piece.name
        mark = zlib.crc32(encode_text(name)).to_bytes(4, "little")[:_NAME_BYTES] + piece.fingerprint
        is_function = declaration.kind is Kind.FUNCTION
        found.append(Reached(name, name_in_mark(declaration.file), is_function, mark[:_MARK_BYTES]))
    return found


def encode(text: Slice) -> bytes:
    return b"".join(piece.mark for piece in reached(text))


def compare(outline: bytes, now: list[Reached]) -> tuple[list[Reached], list[Reached]]:
    """Return the pieces that have changed since `outline`, and those whose names it does not have."""
    marks = {outline[start : start + _MARK_BYTES] for start in range(0, len(outline), _MARK_BYTES)}
    names = {mark[:_NAME_BYTES] for mark in marks}
    different = [piece for piece in now if piece.mark not in marks]
    changed = [piece for piece in different if piece.mark[:_NAME_BYTES] in names]
    return changed, [piece for piece in different if piece.mark[:_NAME_BYTES] not in names]
