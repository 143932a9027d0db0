"""Write a buffer's layout as a C++ struct, with a check that any struct can be put through.

A struct is known by a hash of its text, and has a header and a namespace of its own. So all the targets that
use one layout get one type, though none of them knows of the others.
"""

import hashlib
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from msgspec.structs import replace

import dxbuild
from dxbuild.container.reflection import Layout, Member

from .. import _c

SUPPORT = "dxbuild_buffers.h"
_REGISTER = 16
_TAKEN = ("matches", "Mine", "WholeElement")  # by the check within each struct


class _Type(NamedTuple):
    name: str
    bounds: str  # what follows the declared name: [3][4]
    size: int
    padded: int  # with the padding after its last element, which a game's own struct may include


_SCALARS = {
    hlsl: _Type(cpp, "", size, size)
    for cpp, size, hlsl_names in [
        ("float", 4, "float min16float"),
        ("double", 8, "double"),
        ("int8_t", 1, "int8_t"),
        ("uint8_t", 1, "uint8_t"),
        ("int16_t", 2, "int16_t"),
        ("uint16_t", 2, "uint16_t float16_t"),
        ("int32_t", 4, "int min16int"),
        ("uint32_t", 4, "uint min16uint bool int8_t4_packed uint8_t4_packed"),
        ("int64_t", 8, "int64_t"),
        ("uint64_t", 8, "uint64_t"),
    ]
    for hlsl in hlsl_names.split()
}


@dataclass(frozen=True)
class Struct:
    """A generated type, with its header. Headers lie in one folder, and include each other by name."""

    type: str  # fully qualified
    file: str
    text: str
    inner: tuple["Struct", ...]  # the types of its members
    shape: Hashable  # equal for structs that hold the same members at the same places


def of_constants(buffer: str, layout: Layout) -> Struct:
    """Return the struct for a whole constant buffer, or a block of push constants."""
    members, label = layout.members or (), buffer.lstrip("$")
    if len(members) == 1 and members[0].name == buffer and members[0].scalar is None:
        members, label = members[0].members, members[0].type  # ConstantBuffer<T>
    size = max(layout.size + -layout.size % _REGISTER, _REGISTER)
    return _Writer(label, members, 0, size).struct(is_element=False)


def of_element(buffer: str, layout: Layout) -> Struct:
    """Return the struct for one element of a structured buffer. Its size is the buffer's stride."""
    (element,) = layout.members or ()
    if element.scalar is None and not element.array:
        return _Writer(element.type, element.members, 0, layout.size).struct(is_element=True)
    # Even a float3 gets a struct, since its stride is 12 in DXIL and may be 16 in SPIR-V.
    value = replace(element, name="value")
    return _Writer(buffer, (value,), 0, layout.size).struct(is_element=True)


class _Writer:
    """Writes one struct, whose members start at the offset `start` of their buffer."""

    def __init__(self, label: str, members: tuple[Member, ...], start: int, size: int) -> None:
        self._label, self._start, self._size = label, start, size
        self._members = sorted(_with_data(members), key=lambda member: member.offset)
        self._name = _c.identifiers([label], _TAKEN)[label]
        self._names = _c.identifiers([member.name for member in self._members if member.name], _TAKEN)
        self._taken = {self._name, *_TAKEN, *self._names.values()}
        self._inner: dict[Struct, str] = {}  # with the name that each has within this struct
        self._fields: list[str] = []
        self._checks: list[str] = []
        self._shape: list[Hashable] = [size]

    def struct(self, *, is_element: bool) -> Struct:
        self._add_members()
        name, checks = self._name, self._checks
        if is_element:
            # Within a constant buffer, the game's struct may have the padding that follows it.
            complaint = _c.string(f"{self._label} has {self._size} bytes in HLSL")
            checks = [*checks, f"static_assert(!WholeElement || sizeof(Mine) == {self._size}, {complaint});"]
        body = [
            *(f"using {own} = {inner.type};" for inner, own in self._inner.items()),
            *self._fields,
            f"template <class Mine{', bool WholeElement = true' if is_element else ''}>",
            "static constexpr bool matches() {",
            *_indented([*checks, "return true;"]),
            "}",
        ]
        declaration = [
            f"struct {name} {{" if is_element else f"struct alignas({_REGISTER}) {name} {{",
            *_indented(body),
            "};",
            f'static_assert({name}::matches<{name}>() && sizeof({name}) == {self._size}, "");',
        ]
        digest = hashlib.sha256("\n".join(declaration).encode()).hexdigest()[:12]
        file = f"{name[:40]}.{digest}.struct.h"
        lines = [
            *(f'#include "{each}"' for each in [SUPPORT, *(inner.file for inner in self._inner)]),
            "#pragma pack(push, 1)",
            f"namespace dxbuild {{ namespace struct_{digest} {{",
            *declaration,
            "}}",
            "#pragma pack(pop)",
        ]
        qualified = f"::dxbuild::struct_{digest}::{name}"
        return Struct(qualified, file, _c.header(file, lines), tuple(self._inner), tuple(self._shape))

    def _add_members(self) -> None:
        end = 0
        for place, together in groupby(self._members, key=lambda member: member.offset):
            member, *others = sharing = list(together)
            offset = place - self._start
            if offset < end or (others and member.bit_width is None):
                raise dxbuild.DxbuildError(
                    f"in the struct '{self._label}', '{sharing[-1].name}' overlaps another member",
                    remedy='change its packoffset, or set `structs = ""`',
                )
            self._add_padding(end, offset)
            if member.bit_width is not None:
                end = offset + self._add_bit_fields(sharing)
            elif member.name:
                end = offset + self._add_field(member, offset)
            else:  # a link has lost the names of its bit fields
                end = offset + member.size
                self._add_padding(offset, end)
        self._add_padding(end, self._size)

    def _add_field(self, member: Member, offset: int) -> int:
        """Add a member and its checks, and return its size."""
        name, inner = self._names[member.name], None
        if member.scalar is None:
            size = max((each.offset + each.size for each in member.members), default=0) - member.offset
            inner = _Writer(member.type, member.members, member.offset, size).struct(is_element=True)
            if inner not in self._inner:
                self._inner[inner] = self._free(_c.identifier(member.type))
            of = _with_bounds(_Type(self._inner[inner], "", size, size + -size % _REGISTER), member)
            self._fields.append(f"{of.name} {name}{of.bounds};")
            self._shape.append((name, offset, inner.shape, member.array, of.size))
        else:
            of = _with_bounds(_numbers(member), member)
            bounds = "".join(f"[{count}]" for count in member.array)
            hlsl = f"{member.matrix_order or ''} {member.type}{bounds}".strip()
            self._fields.append(f"{of.name} {name}{of.bounds};" + ("" if hlsl == of.name else f"  // {hlsl}"))
            self._shape.append((name, offset, of.name, of.bounds, member.matrix_order))

        sizes = " || ".join(f"sizeof(Mine::{name}) == {size}" for size in sorted({of.size, of.padded}))
        facts = {f"offsetof(Mine, {name}) == {offset}": f"offset {offset}", sizes: f"{of.size} bytes"}
        for test, fact in facts.items():
            complaint = _c.string(f"{self._label}.{name} has {fact} in HLSL")
            self._checks.append(f"static_assert({test}, {complaint});")
        if inner:
            mine = f"decltype(Mine::{name})"
            for _ in member.array:
                mine = f"::dxbuild::element<{mine}>"
            self._checks.append(f'static_assert({self._inner[inner]}::matches<{mine}, false>(), "");')
        return of.size

    def _add_bit_fields(self, sharing: list[Member]) -> int:
        """Add the bit fields of one word, and return its size."""
        word = _numbers(sharing[0])
        widths = [(self._names.get(each.name, ""), each.bit_width or 0) for each in sharing]
        widths.append(("", 8 * word.size - sum(width for _, width in widths)))
        self._fields += [f"{word.name} {name} : {width};" for name, width in widths if width]
        # SPIR-V knows the word only as a plain number, with the name of its first field.
        self._shape.append((widths[0][0], sharing[0].offset - self._start, word.name, "", None))
        return word.size

    def _add_padding(self, start: int, end: int) -> None:
        if end > start:
            self._fields.append(f"unsigned char {self._free(f'padding{start}')}[{end - start}];")

    def _free(self, name: str) -> str:
        while name in self._taken:
            name = f"{name.rstrip('_')}_t"
        self._taken.add(name)
        return name


def _numbers(member: Member) -> _Type:
    """Return the type of a scalar, a vector or a matrix."""
    scalar = _SCALARS[member.scalar or ""]
    if member.matrix_stride and member.matrix_order == "row_major":
        return _array(_array(scalar, member.columns, scalar.size), member.rows, member.matrix_stride)
    if member.matrix_stride:
        return _array(_array(scalar, member.rows, scalar.size), member.columns, member.matrix_stride)
    return _array(scalar, member.columns, scalar.size) if member.columns > 1 else scalar


def _with_bounds(of: _Type, member: Member) -> _Type:
    stride = member.array_stride or 0
    for count in reversed(member.array):
        of, stride = _array(of, count, stride), stride * count
    return of


def _array(of: _Type, count: int, stride: int) -> _Type:
    size = stride * (count - 1) + of.size
    if count == 1 or stride == of.size:
        return _Type(of.name, f"[{count}]{of.bounds}", size, stride * count)
    return _Type(f"::dxbuild::strided<{of.name}{of.bounds}, {count}, {stride}>", "", size, stride * count)


def _with_data(members: tuple[Member, ...]) -> Iterator[Member]:
    """Put an unnamed struct's fields in its place, and leave out what takes no room."""
    for member in members:
        if not member.name and member.scalar is None:
            yield from _with_data(member.members)
        elif member.size and (member.scalar or any(_with_data(member.members))):
            yield member


def _indented(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" for line in lines]
