"""All that a link needs to know about one compiled library, as plain values. `read` makes them."""

import functools
from enum import IntFlag
from typing import NamedTuple

import msgspec
from msgspec import Struct

from dxbuild.container.parts.runtime_records import Subobject
from dxbuild.ir.symbols import Symbols

FLAGS_TAG, STAGE_TAG, ROOT_SIGNATURE_TAG = 0, 8, 12  # of DxilMetadataHelper.h
LOST_BIT_FIELDS = "(bit fields)"

Lines = tuple[str, ...]


class ShaderFlag(IntFlag):
    """The bits of `hlsl::ShaderFlags` that record a compiler option."""

    UNOPTIMISED = 1 << 0
    ALL_RESOURCES_BOUND = 1 << 8
    NATIVE_16_BIT = 1 << 23
    RESOURCES_NEVER_ALIAS = 1 << 33


class Entry(NamedTuple):
    stage: str
    root_signature: bytes
    root_signature_survives: bool  # before `lib_6_7` it is in the STAT part alone, which DXC does not link


class Resource(NamedTuple):
    symbol: str
    name: str
    letter: str  # of its registers
    space: int
    first: int | None  # None if the register is automatic
    size: int | None  # in registers; None if unbounded

    @property
    def register(self) -> str:
        if self.first is None:
            return "an automatic register" + (f" in space{self.space}" if self.space else "")
        return f"register({self.letter}{self.first}{f', space{self.space}' if self.space else ''})"


class Payload(NamedTuple):
    """A ray payload with access qualifiers."""

    struct: str
    access: tuple[tuple[int, ...], ...]  # of each member


class Shapes(Struct, frozen=True, array_like=True):
    """A library's resources, structs and parameters, written out as lines of HLSL.

    Two declarations agree if their lines are equal, and the lines that differ are the message.
    """

    heads: dict[str, str]  # each resource's declaration up to its register
    members: dict[str, Lines | None]  # of each resource; None if they were stripped
    parameters: dict[str, Lines]  # of each function, with their directions and matrix orders
    structs: dict[str, dict[str, list[Lines]]]  # that each function passes; a linked library may have twins
    reach_the_linker: bool  # whether the linker, too, finds the members
    has_structs: bool


class ParsedLibrary(Struct, frozen=True, array_like=True, eq=False):
    compiler: str  # from the VERS part; empty if there is none, as in a linked or an assembled library
    minor: int  # of its shader model
    flag_bits: int
    symbols: Symbols
    entries: dict[str, Entry]
    patch_functions: frozenset[str]  # each counts as called by its hull shader
    resources: dict[str, Resource]  # by symbol
    payloads: tuple[Payload, ...]
    shapes: Shapes
    subobjects: tuple[Subobject, ...]
    has_statistics: bool

    @property
    def flags(self) -> ShaderFlag:
        return ShaderFlag(self.flag_bits)

    @property
    def exported(self) -> dict[str, bool]:
        """Whether each exported function is an entry point."""
        return {name: name in self.entries for name, each in self.symbols.functions.items() if each.exported}

    @property
    def exportable(self) -> dict[str, bool]:
        """A patch constant function goes where its hull shader goes, so no export map picks it."""
        return {name: entry for name, entry in self.exported.items() if name not in self.patch_functions}


@functools.lru_cache(maxsize=256)
def decode_library(summary: bytes) -> ParsedLibrary:
    return msgspec.msgpack.decode(summary, type=ParsedLibrary)
