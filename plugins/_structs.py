"""Write a constant buffer's layout as a C++ struct, with a check that any struct can be put through."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

import dxbuild
from dxbuild.container.reflection import Layout, Member

from . import _c

_SCALARS = {
    **{name: name for name in ("float", "double", "int16_t", "uint16_t", "int64_t", "uint64_t")},
    **dict.fromkeys(("int", "min16int"), "int32_t"),
    **dict.fromkeys(("uint", "min16uint", "bool", "int8_t4_packed", "uint8_t4_packed"), "uint32_t"),
    "min16float": "float",
    "float16_t": "uint16_t",
}
_REGISTER = 16


class _Type(NamedTuple):
    name: str
    bounds: str  # what follows the declared name: [3][4]
    size: int
    padded: int  # with the padding after its last element, which a game's own struct may include


def declare(name: str, buffer: str, layout: Layout) -> list[str]:
    """Return the lines of `struct name` for the constant buffer `buffer`."""
    members = layout.members or ()
    if len(members) == 1 and members[0].name == buffer and members[0].scalar is None:
        members = members[0].members  # ConstantBuffer<T>
    writer = _Writer(name, members)
    body = writer.body(name, members, 0, layout.size)
    return [
        f"struct alignas({_REGISTER}) {name} {{",
        *_indented([*writer.nested, *body]),
        "};",
        f'static_assert({name}::matches<{name}>() && sizeof({name}) == {max(layout.size, _REGISTER)}, "");',
    ]


class _Writer:
    def __init__(self, name: str, members: tuple[Member, ...]) -> None:
        self.nested: list[str] = []  # the structs that members have as their types
        self._taken = {name, "matches", "Mine", *map(_c.identifier, _all_names(members))}
        self._known: dict[tuple[str, ...], str] = {}

    def body(self, label: str, members: tuple[Member, ...], start: int, size: int) -> list[str]:
        fields, checks, end = [], [], start
        ordered = sorted(_with_data(members), key=lambda member: member.offset)
        names = _c.identifiers([member.name for member in ordered if member.name], taken=["matches", "Mine"])
        for offset, together in groupby(ordered, key=lambda member: member.offset):
            member, *others = sharing = list(together)
            if offset < end or (others and member.bit_width is None):
                raise dxbuild.DxbuildError(
                    f"in the constant buffer struct '{label}', '{sharing[-1].name}' overlaps another member",
                    remedy='change its packoffset, or set `structs = ""`',
                )
            if offset > end:
                fields.append(self._padding(end - start, offset - end))
            of, end = self._type(member), offset + member.size
            if member.bit_width is not None:
                widths = [(names.get(each.name, ""), each.bit_width or 0) for each in sharing]
                spare = 8 * member.size - sum(width for _, width in widths)
                fields += [f"{of.name} {name} : {width};" for name, width in [*widths, ("", spare)] if width]
            elif not member.name:  # a link has lost the names of its bit fields
                fields.append(self._padding(offset - start, member.size))
            else:
                name = names[member.name]
                hlsl = f"{member.matrix_order or ''} {member.type}{''.join(f'[{n}]' for n in member.array)}"
                remark = f"  // {hlsl.strip()}" if member.scalar and hlsl.strip() != of.name else ""
                fields.append(f"{of.name} {name}{of.bounds};{remark}")
                checks += self._checks(label, name, member, offset - start, of)
        if start + size > end:
            fields.append(self._padding(end - start, start + size - end))
        return [
            *fields,
            "template <class Mine> static constexpr bool matches() {",
            *_indented([*checks, "return true;"]),
            "}",
        ]

    def _checks(self, label: str, name: str, member: Member, offset: int, of: _Type) -> list[str]:
        sizes = " || ".join(f"sizeof(Mine::{name}) == {size}" for size in sorted({of.size, of.padded}))
        facts = {f"offsetof(Mine, {name}) == {offset}": f"offset {offset}", sizes: f"{of.size} bytes"}
        checks = [
            f"static_assert({test}, {_c.string(f'{label}.{name} has {fact} in HLSL')});"
            for test, fact in facts.items()
        ]
        if member.scalar is None:
            inner = f"decltype(Mine::{name})"
            for _ in member.array:
                inner = f"::dxbuild::element<{inner}>"
            checks.append(f'static_assert({self._struct(member).name}::matches<{inner}>(), "");')
        return checks

    def _type(self, member: Member) -> _Type:
        if member.scalar is None:
            of = self._struct(member)
        else:
            scalar = _SCALARS[member.scalar]
            width = 8 if "64" in scalar or scalar == "double" else 2 if "16" in scalar else 4
            of = _Type(scalar, "", width, width)
            if member.matrix_stride:
                lines, length = (member.rows, member.columns)[
                    :: 1 if member.matrix_order == "row_major" else -1
                ]
                of = _array(_array(of, length, width), lines, member.matrix_stride)
            elif member.columns > 1:
                of = _array(of, member.columns, width)
        stride = member.array_stride or 0
        for count in reversed(member.array):
            of, stride = _array(of, count, stride), stride * count
        return of

    def _struct(self, member: Member) -> _Type:
        size = max(each.offset + each.size for each in member.members) - member.offset
        body = self.body(member.type, member.members, member.offset, size)
        if (key := (member.type, *body)) not in self._known:
            self._known[key] = self._free(_c.identifier(member.type))
            self.nested += [f"struct {self._known[key]} {{", *_indented(body), "};"]
        return _Type(self._known[key], "", size, size + -size % _REGISTER)

    def _padding(self, offset: int, size: int) -> str:
        name = f"padding{offset}"
        while name in self._taken:
            name += "x"
        return f"unsigned char {name}[{size}];"

    def _free(self, name: str) -> str:
        while name in self._taken:
            name = f"{name.rstrip('_')}_t"
        self._taken.add(name)
        return name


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
        elif member.size:
            yield member


def _all_names(members: tuple[Member, ...]) -> Iterator[str]:
    for member in members:
        yield member.name
        yield from _all_names(member.members)


def _indented(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" for line in lines]
