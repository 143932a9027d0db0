"""Read a module's types and named metadata from LLVM 3.7 bitcode.

Today's LLVM would make pointers opaque, and a resource's pointer type is the only link to its struct.
"""

from dataclasses import dataclass, field
from typing import Any

from dxbuild.container.envelope import damaged
from dxbuild.container.parts import program
from dxbuild.container.reflection.bitstream import Bitstream
from dxbuild.errors import ContainerError

MAX_TEXT = 32 << 20
_MODULE, _CONSTANTS, _SYMBOLS, _METADATA, _TYPES = 8, 11, 14, 15, 17
_DATA_LAYOUT, _GLOBAL_VALUES = 3, (7, 8, 9, 14)
_SET_TYPE, _NULL, _INTEGER, _BYTES, _BYTES_AND_NUL, _CAST = 1, 2, 4, 8, 9, 11
_STRING, _VALUE, _NODES, _NAME, _KIND, _NAMED_NODE = 1, 2, (3, 5), 4, 6, 10
_TYPE_COUNT, _STRUCT_NAME = 1, 19
_SHADER_FLAGS, _NATIVE_16_BIT = 0, 1 << 23
_FLOAT_BITS = {10: 16, 3: 32, 4: 64}


@dataclass(eq=False, repr=False, slots=True)
class Type:
    """`kind` is scalar, vector, array, pointer, struct or other. `count` is a scalar's bits, or a length."""

    kind: str
    count: int = 0
    elements: list["Type"] = field(default_factory=list)
    name: str = ""


@dataclass(eq=False, repr=False, slots=True)
class Symbol(Type):
    """A function or a variable, with its type. `symbol` is its name."""

    symbol: str = ""


@dataclass
class Module:
    """In `named`, a node is a list, an integer is its low 32 bits, and any other value is its `Type`.

    A module that was read `exactly` also has all 64 bits of an i64, `bytes`, and `Symbol`s.
    """

    part: str
    named: dict[str, list[Any]] = field(default_factory=dict)
    native_16_bit: bool = False
    _text_left: int = MAX_TEXT

    def fail(self, problem: str) -> ContainerError:
        return damaged(f"part {self.part}, in the module from offset 0x18: {problem}")

    def node(self, value: Any) -> list[Any]:
        """Return `value`, which must be a node or null."""
        if value is not None and not isinstance(value, list):
            raise self.fail("the metadata has a value where a list belongs")
        return value or []

    def tags(self, value: Any) -> dict[int, Any]:
        """Read a list in which each tag is followed by its value."""
        items = self.node(value)
        if len(items) > 256:
            raise self.fail("a list of properties is too long")
        return {tag: held for tag, held in zip(items[::2], items[1::2], strict=False) if isinstance(tag, int)}

    def text(self, value: Any) -> str:
        """Return a name that is to be reported. Any number of records can share one, so each use counts."""
        text = value if isinstance(value, str) else ""
        self._text_left -= len(text) + 16
        if self._text_left < 0:
            raise self.fail(f"its names unfold to over {MAX_TEXT >> 20} MiB")
        return text

    def number(self, value: Any) -> int:
        if not isinstance(value, int):
            raise self.fail("the metadata lacks a number where one belongs")
        return value


def read_module(data: bytes, part: str, *, exactly: bool = False) -> Module:
    """`data` is a DXIL, ILDB or STAT part."""
    header = program.decode(data, part)
    stream, module = Bitstream(header.bitcode, part, 8 + header.bitcode_offset), Module(part)
    types: list[Type] = []
    values: list[int | bytes | None] = []
    casts: dict[int, int] = {}  # by the number of a value
    symbols: dict[int, str] = {}
    pointers: list[tuple[Symbol, int]] = []
    blocks = (_MODULE, _TYPES, _CONSTANTS, _METADATA, *([_SYMBOLS] if exactly else []))
    metadata: list[Any] = []
    unresolved: list[tuple[list[Any], list[int]]] = []
    name, integer_type, mask = "", True, 0xFFFFFFFF
    try:
        for block, code, operands in stream.records(blocks):
            if block == _METADATA:
                if code == _STRING:
                    metadata.append(_text(operands))
                elif code == _VALUE:
                    value, type = values[operands[1]], types[operands[0]]
                    if exactly and type.kind == "pointer":
                        type = Symbol(type.kind, type.count, type.elements)
                        pointers.append((type, operands[1]))
                    metadata.append(type if value is None else value)
                elif code in _NODES:
                    metadata.append([])
                    unresolved.append((metadata[-1], operands))
                elif code == _NAME:
                    name = _text(operands)
                elif code == _NAMED_NODE:
                    module.named[name] = []
                    unresolved.append((module.named[name], [number + 1 for number in operands]))
                elif code != _KIND:
                    metadata.append(None)  # debug information
            elif block == _CONSTANTS:
                if code == _SET_TYPE:
                    integer_type = types[operands[0]].kind == "scalar"
                    mask = (1 << (64 if exactly and types[operands[0]].count == 64 else 32)) - 1
                elif code == _INTEGER:
                    values.append((-1 if operands[0] & 1 else 1) * (operands[0] >> 1) & mask)
                elif exactly and code in (_BYTES, _BYTES_AND_NUL):
                    values.append(bytes(operands) + b"\0" * (code == _BYTES_AND_NUL))
                else:
                    if code == _CAST:
                        casts[len(values)] = operands[2]
                    values.append(0 if code == _NULL and integer_type else None)
            elif block == _TYPES:
                if code == _STRUCT_NAME:
                    name = _text(operands)
                elif code != _TYPE_COUNT:
                    types.append(_type(code, operands, types, name))
                    name = ""
            elif block == _SYMBOLS:
                symbols[operands[0]] = _text(operands[1:])
            elif code in _GLOBAL_VALUES:
                values.append(None)
            elif code == _DATA_LAYOUT:
                module.native_16_bit = "f16:16" in _text(operands)
        for node, numbers in unresolved:
            node += [metadata[number - 1] if number else None for number in numbers]
        for pointer, number in pointers:
            pointer.symbol = symbols.get(casts.get(number, number), "")
    except (IndexError, ValueError):
        raise stream.fail("a record of the bitcode refers to something that does not exist") from None
    # DXC's linker writes no data layout, but the shader flags say the same.
    for entry in module.named.get("dx.entryPoints", [])[:1]:
        properties = module.tags(next(reversed(module.node(entry)), None))
        module.native_16_bit |= bool(module.number(properties.get(_SHADER_FLAGS, 0)) & _NATIVE_16_BIT)
    return module


def _text(operands: list[int]) -> str:
    # DXC writes a byte past 127 as a sign-extended char.
    return bytes(code & 0xFF for code in operands).decode(errors="replace")


def _type(code: int, operands: list[int], types: list[Type], name: str) -> Type:
    match code, operands:
        case 7, [bits]:
            return Type("scalar", bits)
        case 8, [pointee, *_] if pointee < len(types):
            return Type("pointer", 0, [types[pointee]])
        case 11 | 12, [count, element]:
            return Type("array" if code == 11 else "vector", count, [types[element]])
        case 18 | 20, [_, *elements]:
            return Type("struct", 0, [types[element] for element in elements], name)
    return Type("scalar", _FLOAT_BITS[code]) if code in _FLOAT_BITS else Type("other")
