"""All that a link needs to know about one library, read once for each content.

Tags and positions in metadata are those of DxilMetadataHelper.h.
"""

import functools
from dataclasses import dataclass
from enum import IntFlag
from typing import Any, NamedTuple

from dxbuild.container import Container, DigestState, digest_state
from dxbuild.container.envelope import damaged
from dxbuild.container.parts import runtime_data
from dxbuild.container.parts.runtime_records import Subobject
from dxbuild.errors import ContainerError
from dxbuild.ir.metadata import Global, Node, read_metadata, tagged
from dxbuild.ir.module import load_module
from dxbuild.ir.symbols import Symbols, read_symbols
from dxbuild.link.model.hlsl_text import Shapes
from dxbuild.link.model.profiles import STAGES

FLAGS_TAG, STAGE_TAG, ROOT_SIGNATURE_TAG = 0, 8, 12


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


@dataclass(frozen=True, eq=False)
class ParsedLibrary:
    linkable: bytes  # the container as the linker is given it
    compilers: frozenset[str]
    minor: int  # of its shader model
    flags: ShaderFlag
    symbols: Symbols
    exported: dict[str, bool]  # whether each is an entry point
    entries: dict[str, Entry]
    resources: dict[str, Resource]  # by symbol
    payloads: dict[tuple[str, int], Node]  # access qualifiers, by struct name and number of members
    shapes: Shapes
    subobjects: tuple[Subobject, ...]
    has_statistics: bool

    @property
    def exportable(self) -> dict[str, bool]:
        """A patch constant function goes where its hull shader goes, so no export map picks it."""
        return {
            name: entry for name, entry in self.exported.items() if name not in self.symbols.patch_functions
        }


@functools.lru_cache(maxsize=64)
def read_unit(data: bytes) -> ParsedLibrary:
    container = Container.parse(data)
    if digest_state(data) is DigestState.WRONG:
        raise damaged("its digest does not match its content")
    if "RDAT" not in container or "DXIL" not in container:
        raise ContainerError("it is not a library", remedy="compile it with a profile such as lib_6_6")
    # We compare compilers ourselves. DXC would refuse its own linker's output, which has no VERS part.
    container.pop("VERS", None)
    try:
        return _unit(container, read_symbols(data))
    except (RecursionError, LookupError, TypeError, ValueError, AttributeError):
        raise damaged("its metadata is not DXIL's") from None


def _unit(container: Container, symbols: Symbols) -> ParsedLibrary:
    linked = described = _properties(symbols.metadata)
    if "STAT" in container and any(linked):
        described = _properties(read_metadata(str(load_module(container.to_bytes(), "STAT"))))
    entries = {
        name: Entry(
            STAGES[properties[STAGE_TAG]],
            described[name].get(ROOT_SIGNATURE_TAG, (b"",))[0],
            ROOT_SIGNATURE_TAG in properties,
        )
        for name, properties in linked.items()
        if name
    }
    return ParsedLibrary(
        linkable=container.to_bytes(),
        compilers=frozenset(ident for (ident,) in symbols.metadata.get("llvm.ident", ())),
        minor=symbols.metadata["dx.shaderModel"][0][2],
        flags=ShaderFlag(linked[""].get(FLAGS_TAG, 0)),
        symbols=symbols,
        exported={name: name in entries for name, function in symbols.functions.items() if function.exported},
        entries=entries,
        resources={resource.symbol: resource for resource in read_resources(symbols.metadata)},
        payloads={
            (struct.name, len(members)): members
            for node in symbols.metadata.get("dx.dxrPayloadAnnotations", ())
            for struct, members in zip(node[1::2], node[2::2], strict=True)
        },
        shapes=Shapes(container, symbols.metadata),
        subobjects=runtime_data.decode(container["RDAT"]).subobjects,
        has_statistics="STAT" in container,
    )


def _properties(metadata: dict[str, Node]) -> dict[str, dict[int, Any]]:
    return {entry[0].name if entry[0] else "": tagged(entry[4]) for entry in metadata["dx.entryPoints"]}


def read_resources(metadata: dict[str, Node]) -> list[Resource]:
    return [
        Resource(
            symbol.name if isinstance(symbol, Global) else name,
            name,
            letter,
            max(space, 0),
            None if first == -1 else first,
            None if size == -1 else size,
        )
        for classes in metadata.get("dx.resources", ())
        for letter, records in zip("tubs", classes, strict=True)
        for _, symbol, name, space, first, size, *_ in records or ()
    ]
