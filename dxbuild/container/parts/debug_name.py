"""ILDN: the name of a shader's PDB (`DxilShaderDebugName`)."""

from typing import Annotated

from msgspec import field

from dxbuild.container.parts.fields import U16, Text
from dxbuild.container.parts.layout import Dumped, Reader, Record, pack, padded


class DebugName(Record, kw_only=True):
    flags: U16 = 0
    name_length: Annotated[U16, Dumped.NEVER] = 0
    name: Annotated[str, Text()] = field(name="DebugName", default="")


def decode(data: bytes) -> DebugName:
    reader = Reader("ILDN", data)
    record = reader.record(DebugName, 4)
    name = reader.read(record.name_length, "the name")
    record.name = name.partition(b"\0")[0].decode(errors="replace")
    return record


def encode(record: DebugName) -> bytes:
    name = record.name.encode()
    return padded(pack(record, name_length=len(name)) + name + b"\0")
