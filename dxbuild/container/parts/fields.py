"""The kinds of field that records are made of: how each is stored, and how it is written in a dump."""

import math
import re
import struct
from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any

from dxbuild.errors import ContainerError, did_you_mean

NULL = 0xFFFFFFFF
FLOAT_MAX = 3.4028235e38
_FLOAT = struct.Struct("<f")
_FLOAT_MAX_IN_LLVM = "3.40282e+38"  # obj2yaml rounds to six digits
_INTEGER = re.compile(r"-?(0[xX][0-9a-fA-F]{1,16}|0[bB][01]{1,64}|0|[1-9][0-9]{0,19})")

Scope = Mapping[str, Any]


class Foreign(str):
    """A key or a value that LLVM 22's schema lacks, so that yaml2obj would refuse it."""


class Hex(int):
    """A number that reads best in hexadecimal."""


class Codec:
    """`decode` and `encode` work on `bits` of a record; `show` and `take` on the values of a dump.

    `pools` holds the tables that a part's records refer to. `scope` holds the fields that came earlier.
    """

    bits = 0

    def decode(self, raw: int, pools: Any) -> Any:
        return raw

    def encode(self, value: Any, pools: Any) -> int:
        return int(value)

    def show(self, value: Any, scope: Scope) -> Any:
        return value

    def take(self, node: Any, scope: Scope) -> Any:
        raise NotImplementedError


def expect(node: Any, kind: type, wanted: str) -> Any:
    if not isinstance(node, kind):
        found = "a list" if isinstance(node, list) else "keys"
        if isinstance(node, str):
            found = ascii(node[:40])
        raise ContainerError(f"expected {wanted}, found {found}", remedy="compare with a fresh dump")
    return node


class Int(Codec):
    def __init__(self, bits: int, *, signed: bool = False, hexadecimal: bool = False) -> None:
        self.bits, self._signed, self._hexadecimal = bits, signed, hexadecimal

    def show(self, value: int, scope: Scope) -> int:
        if self._signed and value >> self.bits - 1:
            return value - (1 << self.bits)
        return Hex(value) if self._hexadecimal else value

    def take(self, node: Any, scope: Scope) -> int:
        if _INTEGER.fullmatch(expect(node, str, "a number")):
            value = int(node, 0)
            lowest = -(1 << (self.bits - 1)) if self._signed else 0
            if lowest <= value < 1 << self.bits:
                return value % (1 << self.bits)
        raise ContainerError(
            f"{node[:40]!a} is not a whole number from 0 to {(1 << self.bits) - 1}",
            remedy="write it in decimal without leading zeros, or in hexadecimal after 0x",
        )


class Bool(Codec):
    def __init__(self, bits: int) -> None:
        self.bits = bits

    def decode(self, raw: int, pools: Any) -> bool:
        return bool(raw)

    def take(self, node: Any, scope: Scope) -> bool:
        word = expect(node, str, "true or false").lower()
        if word not in ("true", "yes", "on", "false", "no", "off"):
            raise ContainerError(f"expected true or false, found {node[:40]!a}")
        return word in ("true", "yes", "on")


class Float(Codec):
    bits = 32

    def decode(self, raw: int, pools: Any) -> float:
        """Return the shortest decimal that is stored as `raw`."""
        (exact,) = _FLOAT.unpack(raw.to_bytes(4, "little"))
        for digits in range(1, 10):
            text = f"{exact:.{digits}g}"
            with suppress(ContainerError):
                if text != _FLOAT_MAX_IN_LLVM and self.encode(float(text), pools) == raw:
                    return float(text)
        return math.nan

    def encode(self, value: float, pools: Any) -> int:
        try:
            return int.from_bytes(_FLOAT.pack(value), "little")
        except OverflowError:
            raise ContainerError(f"{value} is too large for a 32-bit float") from None

    def show(self, value: float, scope: Scope) -> float | str:
        if not math.isfinite(value):
            return str(value)
        return f"{value:.8e}" if repr(value) == _FLOAT_MAX_IN_LLVM else value

    def take(self, node: Any, scope: Scope) -> float:
        try:
            value = FLOAT_MAX if node == _FLOAT_MAX_IN_LLVM else float(expect(node, str, "a number"))
        except ValueError:
            raise ContainerError(f"expected a number such as 1.5, found {node[:40]!a}") from None
        self.encode(value, None)
        return value


def numbered(names: str) -> dict[int, str]:
    """Number the words of `names` as a C enum does: "A B C=8 D"."""
    table, number = {}, 0
    for word in names.split():
        name, _, given = word.partition("=")
        number = int(given, 0) if given else number
        table[number] = name
        number += 1
    return table


class Names(Codec):
    """An enumeration, held as a name. A value with no name is held as its number in decimal."""

    def __init__(self, bits: int, names: str | dict[int, str], *, dumped_as_number: bool = False) -> None:
        self.bits, self._dumped_as_number = bits, dumped_as_number
        self.names = numbered(names) if isinstance(names, str) else names
        self._numbers = {name: number for number, name in self.names.items()}

    def decode(self, raw: int, pools: Any = None) -> str:
        return self.names.get(raw, str(raw))

    def encode(self, value: str, pools: Any = None) -> int:
        if value in self._numbers:
            return self._numbers[value]
        if value[:1].isdigit():
            return Int(self.bits).take(value, {})
        known = list(self._numbers)
        remedy = did_you_mean(value[:80], known) or f"use one of {', '.join(known)}"
        raise ContainerError(f"unknown value {value[:80]!a}", remedy=remedy)

    def show(self, value: str, scope: Scope) -> str | int:
        if self._dumped_as_number:
            return self.encode(value)
        return value if value in self._numbers else Foreign(value)

    def take(self, node: Any, scope: Scope) -> str:
        return self.decode(self.encode(expect(node, str, "a name")))


class Flags(Codec):
    """A set of bits, held as a tuple of names. A bit with no name is held as `Bit40`.

    A dump has `Name: true` for each. With `listed`, LLVM also demands that many low bits when they are false.
    """

    def __init__(self, bits: int, names: str, *, listed: int = 0) -> None:
        self.bits, self._listed = bits, listed
        named = numbered(names)
        self.names: list[str] = []
        for bit in range(bits):
            is_in_llvm = bit < listed if listed else bit in named
            name = named.get(bit, f"Bit{bit}")
            self.names.append(name if is_in_llvm else Foreign(name))

    def decode(self, raw: int, pools: Any = None) -> tuple[str, ...]:
        return tuple(str(self.names[bit]) for bit in range(raw.bit_length()) if raw >> bit & 1)

    def encode(self, value: tuple[str, ...], pools: Any = None) -> int:
        return sum(1 << self._bit(name) for name in set(value))

    def show(self, value: tuple[str, ...], scope: Scope) -> dict[str, bool]:
        return {
            name: name in value for bit, name in enumerate(self.names) if bit < self._listed or name in value
        }

    def take(self, node: Any, scope: Scope) -> tuple[str, ...]:
        raw = 0
        for name, state in expect(node, dict, "keys such as `Name: true`").items():
            try:
                raw |= Bool(1).take(state, scope) << self._bit(name)
            except ContainerError as error:
                error.line = getattr(node, "lines", {}).get(name)
                raise
        return self.decode(raw)

    def _bit(self, name: str) -> int:
        if name not in self.names:
            raise ContainerError(f"unknown flag {name[:80]!a}", remedy=did_you_mean(name[:80], self.names))
        return self.names.index(name)


class Text(Codec):
    """A string, stored as its offset in `pools` when it has `bits`."""

    def __init__(self, bits: int = 0) -> None:
        self.bits = bits

    def decode(self, raw: int, pools: Any) -> str:
        return str(pools.string(raw))

    def encode(self, value: str, pools: Any) -> int:
        return int(pools.add_string(value))

    def take(self, node: Any, scope: Scope) -> str:
        if "\0" in expect(node, str, "text"):
            raise ContainerError("text cannot hold a NUL character")
        return str(node)


class Bytes(Codec):
    """A list of numbers in LLVM's schema; hexadecimal digits are taken too."""

    def __init__(self, length: int | None = None) -> None:
        self.bits, self._length = 8 * (length or 0), length

    def decode(self, raw: int, pools: Any) -> bytes:
        return raw.to_bytes(self.bits // 8, "little")

    def encode(self, value: bytes, pools: Any) -> int:
        return int.from_bytes(value, "little")

    def take(self, node: Any, scope: Scope) -> bytes:
        if isinstance(node, str):
            try:
                value = bytes.fromhex(node)
            except ValueError as error:
                raise ContainerError(f"expected pairs of hexadecimal digits: {error}") from None
        else:
            items = [expect(item, str, "a byte") for item in expect(node, list, "a list of bytes")]
            numbers = {item: Int(8).take(item, scope) for item in dict.fromkeys(items)}
            value = bytes(map(numbers.__getitem__, items))
        if self._length not in (None, len(value)):
            raise ContainerError(f"expected {self._length} bytes, found {len(value)}")
        return value


class Many(Codec):
    """A tuple. One of fixed `length` is stored in its record; any other is its part's to store."""

    def __init__(self, item: Codec, length: int | None = None) -> None:
        self.item, self._length, self.bits = item, length, item.bits * (length or 0)

    def decode(self, raw: int, pools: Any) -> tuple[Any, ...]:
        width = self.item.bits
        return tuple(
            self.item.decode(raw >> at & (1 << width) - 1, pools) for at in range(0, self.bits, width)
        )

    def encode(self, value: tuple[Any, ...], pools: Any) -> int:
        return sum(self.item.encode(item, pools) << self.item.bits * at for at, item in enumerate(value))

    def show(self, value: tuple[Any, ...], scope: Scope) -> list[Any]:
        return [self.item.show(item, scope) for item in value]

    def take(self, node: Any, scope: Scope) -> tuple[Any, ...]:
        if self._length not in (None, len(expect(node, list, "a list"))):
            raise ContainerError(f"expected {self._length} items, found {len(node)}")
        return tuple(self.item.take(item, scope) for item in node)


class Unstored(Codec):
    """A field that is dumped like `codec`, but has no place in its record."""

    def __init__(self, codec: Codec) -> None:
        self._codec = codec

    def show(self, value: Any, scope: Scope) -> Any:
        return self._codec.show(value, scope)

    def take(self, node: Any, scope: Scope) -> Any:
        return self._codec.take(node, scope)


U8 = Annotated[int, Int(8)]
U16 = Annotated[int, Int(16)]
U32 = Annotated[int, Int(32)]
F32 = Annotated[float, Float()]
String = Annotated[str, Text(32)]
