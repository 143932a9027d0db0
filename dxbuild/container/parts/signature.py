"""ISG1, OSG1 and PSG1: a stage's inputs, outputs, and patch constants or primitives.

The record is `DxilProgramSignatureElement`, one for each row.
"""

from collections import defaultdict
from typing import Annotated

from dxbuild.container.parts.fields import U8, U32, Bool, Int, Many, Names, String, Text
from dxbuild.container.parts.layout import (
    At,
    Dumped,
    Nested,
    Placed,
    Reader,
    Record,
    pack,
    pack_words,
    padded,
)

COMPONENT_TYPES = "Unknown UInt32 SInt32 Float32 UInt16 SInt16 Float16 UInt64 SInt64 Float64"
_SYSTEM_VALUES = """Undefined Position ClipDistance CullDistance RenderTargetArrayIndex ViewPortArrayIndex
    VertexID PrimitiveID InstanceID IsFrontFace SampleIndex FinalQuadEdgeTessfactor FinalQuadInsideTessfactor
    FinalTriEdgeTessfactor FinalTriInsideTessfactor FinalLineDetailTessfactor FinalLineDensityTessfactor
    Barycentrics=23 ShadingRate CullPrimitive Target=64 Depth Coverage DepthGE DepthLE StencilRef
    InnerCoverage"""
_PRECISIONS = "Default Float16 Float2_8 Reserved SInt16 UInt16 Any16=0xF0 Any10"
_HEADER_SIZE = 8
_STRIDE = 32


class Parameter(Record):
    stream: U32
    name: String
    index: U32
    system_value: Annotated[str, Names(32, _SYSTEM_VALUES)]
    comp_type: Annotated[str, Names(32, COMPONENT_TYPES)]
    register: U32
    mask: U8
    exclusive_mask: U8  # always read, for an input; never written, for an output
    min_precision: Annotated[str, Names(32, _PRECISIONS), At(28)]


class Signature(Record):
    """The validator wants names stored in declaration order, `name_order`, which sorted records do not show.

    Before validator 1.7 a name could be stored twice; `name_copies` then says which copy each parameter uses.
    """

    parameters: Annotated[tuple[Parameter, ...], Many(Nested(Parameter))]
    name_order: Annotated[tuple[str, ...], Many(Text()), Dumped.APART] = ()
    name_copies: Annotated[tuple[int, ...], Many(Int(32)), Dumped.APART] = ()
    unpadded: Annotated[bool, Bool(0), Dumped.APART] = False


class _Names:
    """The pool of a part that is being read. `offsets` are those that were looked up, in order."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self.offsets: list[int] = []

    def string(self, offset: int) -> str:
        self.offsets.append(offset)
        return self._reader.seek(offset).string()


def decode(data: bytes, part: str = "ISG1") -> Signature:
    reader = Reader(part, data)
    count, start = reader.words(2, "the header")
    names = _Names(reader)
    parameters = reader.seek(start).table(Parameter, count, _STRIDE, names)
    order, copy_at, offset = [], {}, reader.position
    seen: dict[bytes, int] = defaultdict(int)
    for name in data[offset:].rstrip(b"\0").split(b"\0"):
        if name:
            order.append(name.decode(errors="replace"))
        copy_at[offset] = seen[name]
        seen[name] += 1
        offset += len(name) + 1
    copies = tuple(copy_at.get(offset, 0) for offset in names.offsets)
    return Signature(parameters, tuple(order), copies if any(copies) else (), bool(len(data) % 4))


def encode(signature: Signature) -> bytes:
    parameters, table = signature.parameters, bytearray()
    start = _HEADER_SIZE + _STRIDE * len(parameters)
    offsets: dict[str, list[int]] = defaultdict(list)
    ordered = set(signature.name_order)
    for name in (*signature.name_order, *dict.fromkeys(p.name for p in parameters if p.name not in ordered)):
        offsets[name].append(start + len(table))
        table += name.encode() + b"\0"
    copies = signature.name_copies if len(signature.name_copies) == len(parameters) else [0] * len(parameters)
    records = (
        pack(parameter, Placed(offsets[parameter.name][copy % len(offsets[parameter.name])]))
        for parameter, copy in zip(parameters, copies, strict=True)
    )
    data = pack_words((len(parameters), _HEADER_SIZE)) + b"".join(records) + table
    return data if signature.unpadded else padded(data)
