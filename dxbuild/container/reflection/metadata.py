"""Read a module's types and named metadata from LLVM 3.7 bitcode.

Today's LLVM would make pointers opaque, and a resource's pointer type is the only link to its struct.
"""

from dataclasses import dataclass, field
from typing import Any

from dxbuild.container.parts import program
from dxbuild.container.reflection.bitstream import Bitstream
from dxbuild.errors import ContainerError, damaged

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
    stream = Bitstream(header.bitcode, part, 8 + header.bitcode_offset)
    builder = _Builder(Module(part), exactly)
    readers = {
        _MODULE: builder.read_global,
        _TYPES: builder.read_type,
        _CONSTANTS: builder.read_constant,
        _METADATA: builder.read_metadata,
    }
    if exactly:
        readers[_SYMBOLS] = builder.read_symbol
    try:
        for block, code, operands in stream.records(readers):
            readers[block](code, operands)
        module = builder.finish()
    except (IndexError, ValueError):
        raise stream.fail("a record of the bitcode refers to something that does not exist") from None
    # DXC's linker writes no data layout, but the shader flags say the same.
    for entry in module.named.get("dx.entryPoints", [])[:1]:
        properties = module.tags(next(reversed(module.node(entry)), None))
        module.native_16_bit |= bool(module.number(properties.get(_SHADER_FLAGS, 0)) & _NATIVE_16_BIT)
    return module


class _Builder:
    """Takes a module's records in order. They refer to types, values and metadata by position.

    Nodes and pointers may refer to what comes later, so `finish` fills those in.
    """

    def __init__(self, module: Module, exactly: bool) -> None:
        self._module, self._exactly = module, exactly
        self._types: list[Type] = []
        self._values: list[int | bytes | None] = []
        self._metadata: list[Any] = []
        self._casts: dict[int, int] = {}  # from the number of a cast to that of its operand
        self._symbols: dict[int, str] = {}
        self._open_nodes: list[tuple[list[Any], list[int]]] = []
        self._open_pointers: list[tuple[Symbol, int]] = []
        self._next_name = ""  # of a struct or a named node; it has a record of its own
        self._constants_type = Type("scalar", 32)

    def read_global(self, code: int, operands: list[int]) -> None:
        if code in _GLOBAL_VALUES:
            self._values.append(None)
        elif code == _DATA_LAYOUT:
            self._module.native_16_bit = "f16:16" in _text(operands)

    def read_type(self, code: int, operands: list[int]) -> None:
        if code == _STRUCT_NAME:
            self._next_name = _text(operands)
        elif code != _TYPE_COUNT:
            self._types.append(_type(code, operands, self._types, self._next_name))
            self._next_name = ""

    def read_constant(self, code: int, operands: list[int]) -> None:
        if code == _SET_TYPE:
            self._constants_type = self._types[operands[0]]
        elif code == _INTEGER:
            magnitude, is_negative = divmod(operands[0], 2)
            bits = 64 if self._exactly and self._constants_type.count == 64 else 32
            self._values.append((-magnitude if is_negative else magnitude) % (1 << bits))
        elif code == _NULL and self._constants_type.kind == "scalar":
            self._values.append(0)
        elif code == _BYTES and self._exactly:
            self._values.append(bytes(operands))
        elif code == _BYTES_AND_NUL and self._exactly:
            self._values.append(bytes(operands) + b"\0")
        else:
            if code == _CAST:
                self._casts[len(self._values)] = operands[2]
            self._values.append(None)

    def read_metadata(self, code: int, operands: list[int]) -> None:
        if code == _STRING:
            self._metadata.append(_text(operands))
        elif code == _VALUE:
            value, of = self._values[operands[1]], self._types[operands[0]]
            if self._exactly and of.kind == "pointer":
                of = Symbol(of.kind, of.count, of.elements)
                self._open_pointers.append((of, operands[1]))
            self._metadata.append(of if value is None else value)
        elif code in _NODES:
            self._metadata.append([])
            self._open_nodes.append((self._metadata[-1], operands))
        elif code == _NAME:
            self._next_name = _text(operands)
        elif code == _NAMED_NODE:
            node = self._module.named[self._next_name] = []
            self._open_nodes.append((node, [number + 1 for number in operands]))
        elif code != _KIND:
            self._metadata.append(None)  # debug information

    def read_symbol(self, code: int, operands: list[int]) -> None:
        self._symbols[operands[0]] = _text(operands[1:])

    def finish(self) -> Module:
        for node, numbers in self._open_nodes:
            node += [self._metadata[number - 1] if number else None for number in numbers]
        for pointer, number in self._open_pointers:
            pointer.symbol = self._symbols.get(self._casts.get(number, number), "")
        return self._module


def _text(operands: list[int]) -> str:
    try:
        stored = bytes(operands)
    except ValueError:  # DXC writes a byte past 127 as a sign-extended char
        stored = bytes(code & 0xFF for code in operands)
    return stored.decode(errors="replace")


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
