"""How a part's stored bytes differ from what its fields encode to.

Fields are always encoded as DXC would. Another writer may order them otherwise, or leave something in the
bytes between them. A dump keeps those differences beside the fields, and they apply until a field is edited.
"""

import hashlib
import re
from typing import Annotated

from dxbuild.container.parts.fields import U32, Bytes, Many
from dxbuild.container.parts.layout import Nested, Record
from dxbuild.errors import ContainerError

# A dump can claim any size in a few characters, so the zeros that it may ask for are limited.
MAX_ZERO_FILL = 64 << 20
_CHECKSUM_SIZE = 8
_RUN_OF_DIFFERENCES = re.compile(rb"[^\0]+(?:\0{1,16}[^\0]+)*")


class Difference(Record):
    offset: U32
    data: Annotated[bytes, Bytes()]


class Stored(Record):
    """`checksum` is of the encoded fields. They are cut or filled with zeros to `size`, then patched."""

    checksum: Annotated[bytes, Bytes(_CHECKSUM_SIZE)]
    size: U32
    differences: Annotated[tuple[Difference, ...], Many(Nested(Difference))] = ()

    @classmethod
    def between(cls, encoded: bytes, content: bytes) -> "Stored":
        size = len(content)
        changed = int.from_bytes(encoded[:size], "little") ^ int.from_bytes(content, "little")
        runs = _RUN_OF_DIFFERENCES.finditer(changed.to_bytes(size, "little"))
        differences = tuple(Difference(run.start(), content[run.start() : run.end()]) for run in runs)
        return cls(_checksum(encoded), size, differences)

    def fits(self, encoded: bytes) -> bool:
        return self.checksum == _checksum(encoded)

    def apply(self, encoded: bytes) -> bytes:
        content = bytearray(encoded[: self.size].ljust(self.size, b"\0"))
        for difference in self.differences:
            end = difference.offset + len(difference.data)
            if end > self.size:
                raise ContainerError("one of Differences is past the part's end", remedy="remove Stored")
            content[difference.offset : end] = difference.data
        return bytes(content)


def _checksum(encoded: bytes) -> bytes:
    return hashlib.sha256(encoded).digest()[:_CHECKSUM_SIZE]
