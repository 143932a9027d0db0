"""Lay out buffers from LLVM types and `dx.typeAnnotations` (tags are in DxilMetadataHelper.h).

A constant buffer's offsets are annotated. A structured buffer's follow from the types, as in C.
"""

import re
from collections.abc import Iterator
from math import prod
from typing import Any

from msgspec.structs import replace

from dxbuild.container.reflection.metadata import Module, Type
from dxbuild.container.reflection.model import Member
from dxbuild.errors import ContainerError

MAX_MEMBERS = 200_000
MAX_DEPTH = 64
_MATRIX, _OFFSET, _NAME, _COMPONENT, _USED, _BIT_FIELDS, _BIT_WIDTH, _VECTOR = 2, 3, 6, 7, 9, 11, 12, 13
_ROW_MAJOR = 1
_REGISTER = 16
_SCALARS = {
    **dict(enumerate(("bool", "int16_t", "uint16_t", "int", "uint", "int64_t", "uint64_t"), 1)),
    **dict.fromkeys((8, 11, 12), "float16_t"),
    **dict.fromkeys((9, 13, 14), "float"),
    **dict.fromkeys((10, 15, 16), "double"),
    17: "int8_t4_packed",
    18: "uint8_t4_packed",
}
_BYTES = {"int16_t": 2, "uint16_t": 2, "float16_t": 2, "int64_t": 8, "uint64_t": 8, "double": 8}
_MINIMUM_PRECISION = {"int16_t": "min16int", "uint16_t": "min16uint", "float16_t": "min16float"}
_PREFIXES = re.compile(r"^(?:dx\.alignment\.legacy\.|hostlayout\.)*(?:struct\.|class\.)?")
_SUFFIXES = re.compile(r"(?:\.\d{1,9}){1,4}$")
_OBJECT = re.compile(
    r"(?:RW|RasterizerOrdered|Append|Consume|Feedback)?"
    r"(?:(?:Texture(?:[123]D|Cube)(?:MS)?(?:Array)?|(?:Structured|Constant|Texture)?Buffer)<.*"
    r"|ByteAddressBuffer)"
    r"|Sampler(?:Comparison)?State|RaytracingAccelerationStructure|dx\.types\.Handle"
)


class _Stripped(Exception):
    """A struct has data, but no annotation that describes it."""


def scalar_name(component: int, native_16_bit: bool) -> str:
    name = _SCALARS.get(component, "unknown")
    return name if native_16_bit else _MINIMUM_PRECISION.get(name, name)


def hlsl_name(of: Type) -> str:
    """The struct's name without what LLVM and DXC add to it."""
    return _SUFFIXES.sub("", _PREFIXES.sub("", of.name[:1024])) if of.name else ""


def _round_up(size: int, unit: int) -> int:
    return size + -size % unit


class Layouts:
    """Unfolds the buffers of one module into members, within `MAX_MEMBERS` for them all."""

    def __init__(self, module: Module) -> None:
        self._module, self._left = module, MAX_MEMBERS
        self._annotations: dict[Type, Any] = {}
        self._measured: dict[Type, tuple[int, int, list[int]]] = {}
        for node in module.named.get("dx.typeAnnotations", [])[:8]:
            if (items := module.node(node)) and items[0] == 0:
                pairs = zip(items[1::2], items[2::2], strict=False)
                self._annotations |= {struct: fields for struct, fields in pairs if isinstance(struct, Type)}

    def constants(self, buffer: Type) -> tuple[Member, ...] | None:
        """Return the variables of a constant or texture buffer, or None if they were stripped."""
        try:
            members = tuple(self._fields(buffer, 0, 0, in_registers=True))
        except _Stripped:
            return None
        if len(members) == 1:
            members[0].used = True
        elif not any(member.used for member in members):  # before validator 1.5, use was not recorded
            members = tuple(replace(member, used=None) for member in members)
        return members

    def element(self, buffer: Type, name: str) -> tuple[Member, ...] | None:
        """Return a structured buffer's element, as its one member, or None if that was stripped."""
        try:
            return tuple(replace(each, name=name) for each in self._fields(buffer, 0, 0, in_registers=False))
        except _Stripped:
            return None

    def without_arrays(self, of: Type) -> tuple[list[int], Type]:
        bounds: list[int] = []
        while of.kind == "array":
            self._spend(len(bounds))
            bounds.append(of.count)
            of = of.elements[0]
        return bounds, of

    def _spend(self, depth: int) -> None:
        self._left -= 1
        if self._left < 0 or depth > MAX_DEPTH:
            raise ContainerError(
                f"part {self._module.part}: its buffers have over {MAX_MEMBERS} members, "
                f"or nest over {MAX_DEPTH} deep",
                remedy="use arrays in place of repeated fields",
            )

    def _fields(self, struct: Type, start: int, depth: int, *, in_registers: bool) -> Iterator[Member]:
        module = self._module
        if struct.kind != "struct":
            raise _Stripped
        annotation = module.node(self._annotations.get(struct))
        if not annotation and any(self._holds_data(each, depth) for each in struct.elements):
            raise _Stripped
        if not annotation or annotation[0] == 0:
            return
        for number, (of, node) in enumerate(
            zip(struct.elements, annotation[1 : 1 + len(struct.elements)], strict=False)
        ):
            self._spend(depth)
            tags = module.tags(node)
            if _OBJECT.fullmatch(hlsl_name(self.without_arrays(of)[1])):
                continue
            offset = (
                module.number(tags.get(_OFFSET, 0)) if in_registers else self._measure(struct, 0)[2][number]
            )
            member = self._member(of, tags, start + offset, depth, in_registers)
            member.used = _USED in tags if in_registers and depth == 0 else None
            if _BIT_FIELDS not in tags:
                yield member
            bit = 0
            for bit_field in map(module.tags, module.node(tags.get(_BIT_FIELDS))):
                self._spend(depth)
                width = module.number(bit_field.get(_BIT_WIDTH, 0))
                own = self._member(of, {**tags, **bit_field}, member.offset, depth, in_registers)
                yield replace(own, bit_offset=bit, bit_width=width, used=member.used)
                bit += width

    def _holds_data(self, of: Type, depth: int) -> bool:
        self._spend(depth)
        if of.kind not in ("struct", "array"):
            return True
        return not _OBJECT.fullmatch(hlsl_name(of)) and any(
            self._holds_data(each, depth + 1) for each in of.elements
        )

    def _member(self, of: Type, tags: dict[int, Any], offset: int, depth: int, in_registers: bool) -> Member:
        module, name = self._module, tags.get(_NAME)
        bounds, inner = self.without_arrays(of)
        member = Member(name=module.text(name), type=module.text(hlsl_name(inner)), offset=offset, size=0)
        if inner.kind == "struct" and _MATRIX not in tags:
            member.members = tuple(self._fields(inner, offset, depth + 1, in_registers=in_registers))
            size = max((each.offset + each.size - offset for each in member.members), default=0)
            size = size if in_registers else self._measure(inner, 0)[0]
        else:
            member.scalar = scalar_name(module.number(tags.get(_COMPONENT, 0)), module.native_16_bit)
            size = self._shape(member, inner, tags, in_registers)
            # DXC may have turned a matrix or a vector into arrays, which are not the declaration's.
            held = inner.count if inner.kind == "vector" else 1
            while inner.kind != "struct" and bounds and held < member.rows * member.columns:
                held *= bounds.pop()
        member.size, member.array = size, tuple(bounds)
        if bounds:
            member.array_stride = _round_up(size, _REGISTER) if in_registers else size
            member.size += member.array_stride * max(0, prod(bounds) - 1)
        return member

    def _shape(self, member: Member, inner: Type, tags: dict[int, Any], in_registers: bool) -> int:
        """Fill in a scalar, vector or matrix, and return its size."""
        module = self._module
        member.type = member.scalar or ""
        width = _BYTES.get(member.type, 4)
        match tags.get(_MATRIX):
            case [int(member_rows), int(member_columns), order]:
                member.rows, member.columns = member_rows, member_columns
                member.type += f"{member_rows}x{member_columns}"
                member.matrix_order = "row_major" if order == _ROW_MAJOR else "column_major"
                lines, length = member_rows, member_columns
                if order != _ROW_MAJOR:
                    lines, length = length, lines
                member.matrix_stride = _round_up(width * length, _REGISTER if in_registers else 1)
                return member.matrix_stride * (lines - 1) + width * length
        if _VECTOR in tags or inner.kind == "vector":
            member.columns = module.number(tags.get(_VECTOR, inner.count))
            member.type += str(member.columns)
        return width * member.columns

    def _measure(self, of: Type, depth: int) -> tuple[int, int, list[int]]:
        """Return the size, the alignment and the fields' offsets that `of` has in a structured buffer."""
        if of not in self._measured:
            self._spend(depth)
            size, alignment, offsets = 0, 1, []
            if of.kind in ("array", "vector"):
                size, alignment, _ = self._measure(of.elements[0], depth + 1)
                size *= of.count
            elif of.kind == "struct":
                for element in of.elements:
                    element_size, element_alignment, _ = self._measure(element, depth + 1)
                    offsets.append(_round_up(size, element_alignment))
                    size, alignment = offsets[-1] + element_size, max(alignment, element_alignment)
            else:
                narrow = self._module.native_16_bit and of.count in (8, 16)
                size = alignment = of.count // 8 if narrow or of.count == 64 else 4
            self._measured[of] = _round_up(size, alignment), alignment, offsets
        return self._measured[of]
