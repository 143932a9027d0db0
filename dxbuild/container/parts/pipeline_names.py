"""PSV0's string table, which holds the user's semantics and the entry point's name."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from dxbuild.container.parts.fields import Bytes, Many, Scope, Text
from dxbuild.container.parts.layout import Reader, padded


class StringTable(Bytes):
    """A table of strings that each end in a NUL. A dump has them as a list, or in hexadecimal."""

    def show(self, value: bytes, scope: Scope) -> list[str] | bytes:
        if value.endswith(b"\0"):
            with suppress(UnicodeDecodeError):
                return value.decode().split("\0")[:-1]
        return value

    def take(self, node: Any, scope: Scope) -> bytes:
        if isinstance(node, str):
            return super().take(node, scope)
        return "".join(f"{text}\0" for text in Many(Text()).take(node, scope)).encode()


class StoredNames:
    """The table of a part that is being read. `offsets` are those that were looked up, in order."""

    def __init__(self, reader: Reader) -> None:
        self.table = reader.read(reader.word("the string table's size"), "the string table")
        self.offsets: list[int] = []
        self._reader, self._end = reader, reader.position

    def string(self, offset: int) -> str:
        self.offsets.append(offset)
        return self._reader.seek(self._end - len(self.table) + offset).string(self._end)


def place_names(names: Sequence[str], given: bytes, hints: Sequence[int]) -> tuple[bytes, list[int]]:
    """Return a table that holds `names`, and the offset of each.

    DXC stores every name anew. Only a table that is `given` is searched, first at the name's hint.
    """
    searched = given or b"\0"
    table, offsets = bytearray(searched), []
    for position, name in enumerate(names):
        stored = name.encode() + b"\0"
        if position < len(hints) and searched.startswith(stored, hints[position]):
            offsets.append(hints[position])
        elif stored in searched:
            offsets.append(searched.index(stored))
        else:
            offsets.append(len(table))
            table += stored
    return padded(bytes(table)), offsets
