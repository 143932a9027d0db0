"""Load a container's bitcode as an llvmlite module.

The module is for reading only: today's LLVM upgrades it as it loads, and DXC could not read it back.
"""

import struct

from llvmlite import binding

from dxbuild.container import Container
from dxbuild.errors import ContainerError, damaged

_BITCODE_SPAN = struct.Struct("<16xII")  # `DxilProgramHeader`; the offset counts from its byte 8
_LAYOUT, _ACCEPTED_LAYOUT = "-i1:32-i8:32-", "-i1:32-i8:08-"


def load_module(container: bytes, part: str = "DXIL") -> binding.ModuleRef:
    """Parse the DXIL, ILDB or STAT part of `container`."""
    parts = Container.parse(container)
    if part not in parts:
        raise ContainerError(f"the container has no {part} part", remedy="give a compiled shader or library")
    program = parts[part]
    if len(program) < _BITCODE_SPAN.size:
        raise damaged(f"the {part} part is too short for its header")
    offset, size = _BITCODE_SPAN.unpack_from(program)
    bitcode = _with_accepted_layout(program[8 + offset : 8 + offset + size])
    try:
        # In a shared context, struct names would gain numeric suffixes.
        return binding.parse_bitcode(bitcode, context=binding.create_context())
    except RuntimeError as error:
        raise damaged(f"the {part} part's bitcode cannot be read: {' '.join(str(error).split())}") from None


def _with_accepted_layout(bitcode: bytes) -> bytes:
    """Align `i8` to 8 bits in the data layout, as LLVM now demands. No length changes."""
    old, new, bits = _as_record(_LAYOUT), _as_record(_ACCEPTED_LAYOUT), 12 * len(_LAYOUT)
    for shift in range(8):
        # The record starts at any bit, so the first and last bytes are shared with its neighbours.
        length = (shift + bits + 7) // 8
        start = bitcode.find((old << shift).to_bytes(length, "little")[1:-1]) - 1
        if start >= 0:
            window = int.from_bytes(bitcode[start : start + length], "little") ^ ((old ^ new) << shift)
            return bitcode[:start] + window.to_bytes(length, "little") + bitcode[start + length :]
    return bitcode


def _as_record(text: str) -> int:
    """Encode `text` as an unabbreviated record does: each character in two 6-bit VBR chunks."""
    return sum((code & 31 | 32 | code >> 5 << 6) << 12 * index for index, code in enumerate(text.encode()))
