"""Declare a record's layout once, then read it, write it, dump it and take it back from a dump.

A record is a class whose fields are annotated with a codec. Fields follow each other bit by bit, from the low
end, unless `At` places one. A field whose codec has no bits is left to its part's own code.
"""

import struct
from collections.abc import Callable, Iterable
from enum import Enum, auto
from functools import cache
from typing import Any, Generic, NamedTuple, TypeVar, get_args

import msgspec

from dxbuild.container.parts.fields import Bool, Codec, Flags, Foreign, Scope, expect
from dxbuild.errors import ContainerError, damaged, did_you_mean

# Offsets let many records share one string or table, so a small part could unfold into gigabytes.
_MAX_UNFOLDING = 32
MAX_STRIDE = 256
WARNINGS = "warnings"  # in the scope of `take`, a list that receives what was ignored


class Record(msgspec.Struct, rename="pascal"):
    """The base of every layout. In a dump, `lower_bound` is `LowerBound`."""


R = TypeVar("R", bound=Record)


class At(NamedTuple):
    """The field starts at this byte of its record."""

    byte: int


class When(NamedTuple):
    """The field exists only if `test` holds for the earlier fields, those of outer records included."""

    test: Callable[[Scope], bool]


def when(field: str, *values: object) -> When:
    return When(lambda scope: scope[field] in values)


def since(version: int) -> When:
    return When(lambda scope: scope["version"] >= version)


class Dumped(Enum):
    NEVER = auto()  # a count or an offset that LLVM's schema leaves out
    INLINE = auto()  # flags whose keys stand among the record's own
    IF_SET = auto()  # only when it differs from its default
    APART = auto()  # the same, and in the second document, since LLVM's schema has no such key


class _Field(NamedTuple):
    """What a field's annotation says. `start` is in bits."""

    name: str
    key: str
    codec: Codec
    start: int | None
    tests: list[Callable[[Scope], bool]]
    dumped: Dumped | None
    default: Any

    @property
    def keys(self) -> list[str]:
        """All that stand for it in a dump."""
        return (
            self.codec.names if self.dumped is Dumped.INLINE and isinstance(self.codec, Flags) else [self.key]
        )

    def exists(self, scope: Scope) -> bool:
        return not self.tests or all(test(scope) for test in self.tests)


@cache
def _fields(layout: type[Record]) -> list[_Field]:
    def marks(field: msgspec.structs.FieldInfo, kind: type) -> list[Any]:
        return [mark for mark in get_args(field.type) if isinstance(mark, kind)]

    return [
        _Field(
            field.name,
            field.encode_name,
            marks(field, Codec)[0],
            next((8 * at.byte for at in marks(field, At)), None),
            [condition.test for condition in marks(field, When)],
            next(iter(marks(field, Dumped)), None),
            field.default,
        )
        for field in msgspec.structs.fields(layout)
    ]


def unpack(layout: type[R], raw: int, pools: Any = None, outer: Scope | None = None, **given: Any) -> R:
    """Make a record from its bits. `given` holds the fields that are stored elsewhere."""
    scope, position = {**(outer or {}), **given}, 0
    for field in _fields(layout):
        if field.codec.bits and field.name not in given and field.exists(scope):
            position = position if field.start is None else field.start
            value = field.codec.decode(raw >> position & (1 << field.codec.bits) - 1, pools)
            scope[field.name] = given[field.name] = value
            position += field.codec.bits
    return layout(**given)


def pack(record: Record, pools: Any = None, outer: Scope | None = None, **computed: Any) -> bytes:
    """Return a record's bytes. `computed` replaces its counts and offsets."""
    scope = {**(outer or {}), **msgspec.structs.asdict(record), **computed}
    raw = position = end = 0
    for field in _fields(type(record)):
        if field.codec.bits and field.exists(scope):
            position = position if field.start is None else field.start
            value = field.codec.encode(scope[field.name], pools)
            if value >> field.codec.bits:
                raise ContainerError(
                    f"{field.key} would be {value}, which does not fit in {field.codec.bits} bits"
                )
            raw |= value << position
            position += field.codec.bits
            end = max(end, position)
    return raw.to_bytes((end + 7) // 8, "little")


def present(record: Record) -> dict[str, Any]:
    """Return the fields that a record of this kind and version has, without counts and offsets."""
    values = msgspec.structs.asdict(record)
    fields = (field for field in _fields(type(record)) if field.dumped is not Dumped.NEVER)
    return {field.name: values[field.name] for field in fields if field.exists(values)}


class Nested(Codec, Generic[R]):
    """A record as a field of another, in a dump."""

    def __init__(self, layout: type[R]) -> None:
        self._layout = layout

    def show(self, value: R, scope: Scope) -> dict[str, Any]:
        scope, shown = {**scope, **msgspec.structs.asdict(value)}, {}
        for field in _fields(self._layout):
            held = scope[field.name]
            if field.dumped is Dumped.NEVER or not field.exists(scope):
                continue
            if field.dumped is Dumped.INLINE:
                shown.update(field.codec.show(held, scope))
            elif field.dumped is None or held != field.default:
                key = Foreign(field.key) if field.dumped is Dumped.APART else field.key
                shown[key] = field.codec.show(held, scope)
        return shown

    def take(self, node: Any, scope: Scope) -> R:
        left, lines = dict(expect(node, dict, "keys")), getattr(node, "lines", {})
        first_line = min(lines.values(), default=None)
        fields = [field for field in _fields(self._layout) if field.dumped is not Dumped.NEVER]
        scope, values, known = dict(scope), {}, []
        for position, field in enumerate(fields):
            if not field.exists(scope):
                _ignore_flags(field, left, scope)
                continue
            known += field.keys
            if field.dumped is Dumped.INLINE:
                left[field.key] = {key: left.pop(key) for key in field.keys if key in left}
            if field.key in left:
                try:
                    values[field.name] = field.codec.take(left.pop(field.key), scope)
                except ContainerError as error:
                    if error.line is None:
                        error.message = f"{field.key}: {error.message}"
                        error.line = lines.get(field.key, first_line)
                    raise
            elif field.default is msgspec.NODEFAULT:
                # It may only be mistyped. Which later fields exist can depend on it, so all of them may.
                _refuse_unknown(left, known + [key for each in fields[position:] for key in each.keys], lines)
                raise ContainerError(
                    f"the key '{field.key}' is missing", remedy="compare with a fresh dump", line=first_line
                )
            scope[field.name] = values.get(field.name, field.default)
        _refuse_unknown(left, known, lines)
        return self._layout(**values)


def _ignore_flags(field: _Field, left: dict[str, Any], scope: Scope) -> None:
    """Like yaml2obj, accept flags that the root signature's version does not store."""
    if field.dumped is not Dumped.INLINE:
        return
    for key in field.keys:
        if key in left and Bool(1).take(left.pop(key), scope):
            scope.get(WARNINGS, []).append(f"{key} is ignored: Version {scope['version']} has no such flag")


def _refuse_unknown(keys: Iterable[str], known: list[str], lines: dict[str, int]) -> None:
    for key in keys:
        if key not in known:
            remedy = did_you_mean(key[:80], known) or "remove it: this version and kind have no such field"
            raise ContainerError(f"unknown key {key[:80]!a}", remedy=remedy, line=lines.get(key))


class Placed(int):
    """The pool for one record, whose name already has this offset in its table."""

    def add_string(self, _name: str) -> int:
        return self


class Reader:
    """A cursor over one part, which checks every claimed size before it allocates."""

    def __init__(self, part: str, data: bytes) -> None:
        self.part, self.data, self.position = part, data, 0
        self._allowance = _MAX_UNFOLDING * len(data) + 0x10000

    def fail(self, problem: str, offset: int | None = None) -> ContainerError:
        return damaged(
            f"part {self.part}, offset {self.position if offset is None else offset:#x}: {problem}"
        )

    def seek(self, position: int) -> "Reader":
        self.position = position
        return self

    def read(self, size: int, what: str, end: int | None = None) -> bytes:
        left = max(0, (len(self.data) if end is None else end) - self.position)
        if size > left:
            raise self.fail(f"{size} bytes are needed for {what}, but {left} remain")
        self.charge(size)
        self.position += size
        return self.data[self.position - size : self.position]

    def charge(self, size: int) -> None:
        self._allowance -= size
        if self._allowance < 0:
            raise self.fail(f"its records unfold to over {_MAX_UNFOLDING} times its size")

    def words(self, count: int, what: str, end: int | None = None) -> tuple[int, ...]:
        return struct.unpack(f"<{count}I", self.read(4 * count, what, end))

    def word(self, what: str) -> int:
        return self.words(1, what)[0]

    def string(self, end: int | None = None) -> str:
        stop = self.data.find(b"\0", self.position, end)
        if stop < 0:
            raise self.fail("a name is outside its table, or has no end")
        return self.read(stop + 1 - self.position, "a name")[:-1].decode(errors="replace")

    def record(self, layout: type[R], size: int, pools: Any = None, **outer: Any) -> R:
        return self.table(layout, 1, size, pools, **outer)[0]

    def table(
        self, layout: type[R], count: int, stride: int, pools: Any = None, **outer: Any
    ) -> tuple[R, ...]:
        data = self.read(count * stride, f"{count} x {layout.__name__}")
        end, starts = self.position, range(0, len(data), stride or 1)
        rows = tuple(
            unpack(layout, int.from_bytes(data[at : at + stride], "little"), pools, outer) for at in starts
        )
        self.position = end
        return rows

    def stride(self, least: int) -> int:
        stride = self.word("a record size")
        if not least <= stride <= MAX_STRIDE:
            raise self.fail(f"a record of {stride} bytes is impossible; it needs {least}", self.position - 4)
        return stride


def pack_words(words: Iterable[int]) -> bytes:
    return b"".join(word.to_bytes(4, "little") for word in words)


def padded(data: bytes) -> bytes:
    return data + bytes(-len(data) % 4)
