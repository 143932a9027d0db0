"""Index what a module declares: its types, constants, variables and entry points, with their decorations."""

import struct
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from dxbuild.errors import damaged
from dxbuild.spirv import binary
from dxbuild.spirv.grammar import ACCESS_CHAINS, Decoration, Op

Decorations = dict[int, tuple[int, ...]]

_KNOWN_DECORATIONS = frozenset(Decoration)
_FLOAT_FORMATS = {16: "<e", 32: "<f", 64: "<d"}
_OPAQUE_TYPES = (Op.TypeBool, Op.TypeSampler, Op.TypeAccelerationStructureKHR)
_TYPES_WITH_ONE_ELEMENT = (
    Op.TypeVector,
    Op.TypeMatrix,
    Op.TypeImage,
    Op.TypeSampledImage,
    Op.TypeArray,
    Op.TypeRuntimeArray,
)
# Where an instruction of a function can name a global variable or another function.
_REFERENCES = {
    **dict.fromkeys((Op.Load, Op.ArrayLength, Op.ImageTexelPointer, Op.CopyObject), slice(2, 3)),
    **dict.fromkeys(ACCESS_CHAINS, slice(2, 3)),
    **dict.fromkeys((Op.Store, Op.CopyMemory), slice(0, 2)),
    **dict.fromkeys((Op.FunctionCall, Op.Select, Op.Phi), slice(2, None)),
}


@dataclass(frozen=True, eq=False, repr=False)
class Type:
    """`elements` are the types that it is made of, and `operands` the words that follow them."""

    id: int
    opcode: int  # 0 for a type that reflection has no use for
    elements: tuple["Type", ...] = ()
    operands: tuple[int, ...] = ()

    @property
    def is_array(self) -> bool:
        return self.opcode in (Op.TypeArray, Op.TypeRuntimeArray)


class Constant(NamedTuple):
    type: Type
    value: bool | int | float


class Variable(NamedTuple):
    id: int
    storage: int
    type: Type  # of what it holds


class EntryPoint(NamedTuple):
    name: str
    model: int
    function: int
    interface: tuple[int, ...]


class Module:
    """A module's declarations, by id. A type refers only to earlier ones, so walking one always ends."""

    def __init__(self, data: bytes) -> None:
        stored = binary.split(data)
        self.version = stored.version
        self.capabilities: list[int] = []
        self.extensions: list[str] = []
        self.entry_points: list[EntryPoint] = []
        self.modes: dict[tuple[int, int], tuple[int, ...]] = {}  # by function and execution mode
        self.constants: dict[int, Constant] = {}
        self.composites: dict[int, tuple[int, ...]] = {}
        self.variables: dict[int, Variable] = {}
        self._types: dict[int, Type] = {}
        # A member of a struct has the key (id, position), and all else (id, None).
        self._names: dict[tuple[int, int | None], str] = {}
        self._decorations: dict[tuple[int, int | None], Decorations] = defaultdict(dict)
        self._code: list[binary.Instruction] = []
        for position, (opcode, operands) in enumerate(stored.instructions):
            if opcode == Op.Function:
                self._code = stored.instructions[position:]
                break
            self._read_preamble(opcode, operands)
            self._read_annotation(opcode, operands)
            self._read_type(opcode, operands)
            self._read_value(opcode, operands)

    def name(self, target: int, member: int | None = None) -> str:
        return self._names.get((target, member), "")

    def decorations(self, target: int, member: int | None = None) -> Decorations:
        return self._decorations.get((target, member), {})

    def integer(self, constant: int) -> int | None:
        """Return a constant's value, or a specialisation constant's default. None if it is computed."""
        return int(found.value) if (found := self.constants.get(constant)) and _is_count(found) else None

    @cached_property
    def users(self) -> dict[int, list[EntryPoint]]:
        """For each variable, the entry points that use it, themselves or in a function that they call."""
        references = self._references()
        users: dict[int, list[EntryPoint]] = {variable: [] for variable in self.variables}
        for entry in self.entry_points:
            reached, pending = {entry.function}, [entry.function]
            while pending:
                found = references.get(pending.pop(), set()) - reached
                reached |= found
                pending += found
            for variable in reached & users.keys():
                users[variable].append(entry)
        return users

    def _references(self) -> dict[int, set[int]]:
        references: dict[int, set[int]] = {}
        current: set[int] = set()
        for opcode, operands in self._code:
            if opcode in _REFERENCES:
                current.update(operands[_REFERENCES[Op(opcode)]])
            elif opcode == Op.Function:
                current = references[operands[1]] = set()
        wanted = references.keys() | self.variables.keys()
        return {function: named & wanted for function, named in references.items()}

    def _read_preamble(self, opcode: int, operands: tuple[int, ...]) -> None:
        match opcode:
            case Op.Capability:
                self.capabilities.append(operands[0])
            case Op.Extension:
                self.extensions.append(binary.string(operands))
            case Op.EntryPoint:
                name, interface = binary.string(operands[2:]), binary.after_string(operands[2:])
                self.entry_points.append(EntryPoint(name, operands[0], operands[1], interface))
            case Op.ExecutionMode | Op.ExecutionModeId:
                self.modes[operands[0], operands[1]] = operands[2:]

    def _read_annotation(self, opcode: int, operands: tuple[int, ...]) -> None:
        match opcode:
            case Op.Name:
                self._names[operands[0], None] = binary.string(operands[1:])
            case Op.MemberName:
                self._names[operands[0], operands[1]] = binary.string(operands[2:])
            case Op.Decorate | Op.DecorateId | Op.DecorateString if operands[1] in _KNOWN_DECORATIONS:
                self._decorations[operands[0], None][operands[1]] = operands[2:]
            case Op.MemberDecorate | Op.MemberDecorateString if operands[2] in _KNOWN_DECORATIONS:
                self._decorations[operands[0], operands[1]][operands[2]] = operands[3:]
            case Op.GroupDecorate:
                for target in operands[1:]:
                    self._decorations[target, None] |= self.decorations(operands[0])
            case Op.GroupMemberDecorate:
                for target, member in zip(operands[1::2], operands[2::2], strict=False):
                    self._decorations[target, member] |= self.decorations(operands[0])

    def _read_type(self, opcode: int, operands: tuple[int, ...]) -> None:
        if opcode in _OPAQUE_TYPES or opcode in (Op.TypeInt, Op.TypeFloat):
            elements, rest = operands[:0], operands[1:]
        elif opcode in _TYPES_WITH_ONE_ELEMENT:
            elements, rest = operands[1:2], operands[2:]
        elif opcode == Op.TypeStruct:
            elements, rest = operands[1:], ()
        elif opcode in (Op.TypePointer, Op.TypeForwardPointer):
            opcode, elements, rest = Op.TypePointer, operands[2:3], operands[1:2]
        else:
            return
        self._types[operands[0]] = Type(operands[0], opcode, tuple(map(self._type, elements)), rest)

    def _read_value(self, opcode: int, operands: tuple[int, ...]) -> None:
        match opcode:
            case Op.ConstantTrue | Op.SpecConstantTrue:
                self.constants[operands[1]] = Constant(self._type(operands[0]), True)
            case Op.ConstantFalse | Op.SpecConstantFalse:
                self.constants[operands[1]] = Constant(self._type(operands[0]), False)
            case Op.Constant | Op.SpecConstant:
                of = self._type(operands[0])
                self.constants[operands[1]] = Constant(of, _literal(of, operands[2:]))
            case Op.ConstantComposite | Op.SpecConstantComposite:
                self.composites[operands[1]] = operands[2:]
            case Op.Variable:
                pointer = self._type(operands[0])
                if pointer.opcode != Op.TypePointer or not pointer.elements:
                    raise damaged(f"the type of variable %{operands[1]} is not a pointer")
                self.variables[operands[1]] = Variable(operands[1], operands[2], pointer.elements[0])

    def _type(self, number: int) -> Type:
        return self._types.get(number) or Type(number, 0)


def number(decorations: Decorations, decoration: Decoration) -> int | None:
    """Return the operand of `decoration`, or None if it is not there."""
    return next(iter(decorations.get(decoration, ())), None)


def _is_count(constant: Constant) -> bool:
    return constant.type.opcode == Op.TypeInt and constant.value >= 0


def _literal(of: Type, words: tuple[int, ...]) -> int | float:
    stored = b"".join(word.to_bytes(4, "little") for word in words[:2]).ljust(8, b"\0")
    if of.opcode == Op.TypeInt:
        return int.from_bytes(stored[: of.operands[0] // 8], "little", signed=bool(of.operands[1]))
    if of.opcode == Op.TypeFloat and of.operands[0] in _FLOAT_FORMATS:
        return float(struct.unpack_from(_FLOAT_FORMATS[of.operands[0]], stored)[0])
    return int.from_bytes(stored, "little")
