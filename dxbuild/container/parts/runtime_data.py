"""RDAT: a library's functions, resources, subobjects and nodes (DxilRuntimeReflection.h)."""

from typing import Annotated, Any

from dxbuild.container.parts.fields import U32, Bytes, Int, Many, Text
from dxbuild.container.parts.layout import (
    MAX_STRIDE,
    Dumped,
    Nested,
    Reader,
    Record,
    pack,
    pack_words,
    padded,
)
from dxbuild.container.parts.runtime_records import (
    Function,
    IoAttribute,
    IoNode,
    NodeAttribute,
    NodeId,
    NodeShader,
    Resource,
    Subobject,
)
from dxbuild.errors import ContainerError

NODE_ID_ATTRIBUTES = ("ID", "ShareInputOf", "OutputID")
_VERSION = 0x10
_STRINGS, _ARRAYS, _FUNCTIONS, _BLOBS = 1, 2, 4, 5
_TABLES: dict[int, tuple[str, type[Record], int]] = {
    3: ("resources", Resource, 32),
    4: ("functions", Function, 44),
    6: ("subobjects", Subobject, 24),
    7: ("node_ids", NodeId, 8),
    8: ("io_attributes", IoAttribute, 8),
    9: ("node_attributes", NodeAttribute, 8),
    10: ("io_nodes", IoNode, 8),
    11: ("node_shaders", NodeShader, 20),
}
_ORDER = (1, 3, 4, 2, 5, 6, 7, 9, 8, 10, 11)


class Section(Record):
    """A table of a type that changes from one DXC release to the next."""

    type: U32
    data: Annotated[bytes, Bytes()]


def _table(layout: type[Record]) -> Many:
    return Many(Nested(layout))


class RuntimeData(Record):
    """`strings`, `index_arrays` and `raw_bytes` are the pools as they were read.

    Encoding keeps them and appends what they lack, so that offsets inside `other_sections` stay right.
    """

    function_stride: U32 = 52
    resources: Annotated[tuple[Resource, ...], _table(Resource), Dumped.IF_SET] = ()
    functions: Annotated[tuple[Function, ...], _table(Function), Dumped.IF_SET] = ()
    subobjects: Annotated[tuple[Subobject, ...], _table(Subobject), Dumped.IF_SET] = ()
    node_ids: Annotated[tuple[NodeId, ...], _table(NodeId), Dumped.IF_SET] = ()
    node_attributes: Annotated[tuple[NodeAttribute, ...], _table(NodeAttribute), Dumped.IF_SET] = ()
    io_attributes: Annotated[tuple[IoAttribute, ...], _table(IoAttribute), Dumped.IF_SET] = ()
    io_nodes: Annotated[tuple[IoNode, ...], _table(IoNode), Dumped.IF_SET] = ()
    node_shaders: Annotated[tuple[NodeShader, ...], _table(NodeShader), Dumped.IF_SET] = ()
    other_sections: Annotated[tuple[Section, ...], _table(Section), Dumped.IF_SET] = ()
    strings: Annotated[tuple[str, ...], Many(Text())] = ("",)
    index_arrays: Annotated[tuple[tuple[int, ...], ...], Many(Many(Int(32))), Dumped.IF_SET] = ()
    raw_bytes: Annotated[bytes, Bytes(), Dumped.IF_SET] = b""


class _StoredPools:
    def __init__(self, reader: Reader, spans: dict[int, tuple[int, int]]) -> None:
        self._reader, self._spans = reader, spans

    def _seek(self, section: int, offset: int) -> int:
        start, end = self._spans.get(section, (0, 0))
        self._reader.seek(start + offset)
        return end

    def string(self, offset: int) -> str:
        return self._reader.string(self._seek(_STRINGS, offset))

    def array(self, offset: int) -> tuple[int, ...]:
        end = self._seek(_ARRAYS, 4 * offset)
        return self._reader.words(self._reader.words(1, "an index array", end)[0], "an index array", end)

    def blob(self, offset: int, size: int) -> bytes:
        return self._reader.read(size, "a root signature", self._seek(_BLOBS, offset))

    def whole(self, section: int) -> bytes:
        return self._reader.data[slice(*self._spans.get(section, (0, 0)))]


class _NewPools:
    def __init__(self, data: RuntimeData) -> None:
        self.sections = {_STRINGS: bytearray(), _ARRAYS: bytearray(), _BLOBS: bytearray(data.raw_bytes)}
        self._offsets: dict[tuple[int, bytes], int] = {}
        for text in data.strings:
            self.add_string(text)
        for array in data.index_arrays:
            self.add_array(array)

    def _add(self, section: int, stored: bytes) -> int:
        if (section, stored) not in self._offsets:
            self._offsets[section, stored] = len(self.sections[section])
            self.sections[section] += stored
        return self._offsets[section, stored]

    def add_string(self, text: str) -> int:
        return self._add(_STRINGS, text.encode() + b"\0")

    def add_array(self, array: tuple[int, ...]) -> int:
        return self._add(_ARRAYS, pack_words((len(array), *array))) // 4

    def add_blob(self, blob: bytes) -> int:
        offset = self.sections[_BLOBS].find(blob)
        return offset if offset >= 0 else self._add(_BLOBS, blob)


def decode(data: bytes) -> RuntimeData:
    reader = Reader("RDAT", data)
    version, count = reader.words(2, "the header")
    if version < _VERSION:
        raise reader.fail(f"version {version:#x} is older than any released DXC's", 0)
    spans, others = {}, []
    for offset in reader.words(count, "the section offsets"):
        kind, size = reader.seek(offset).words(2, "a section header")
        content = reader.read(size, f"section {kind}")
        if kind in _ORDER:
            spans[kind] = offset + 8, reader.position
        else:
            others.append(Section(kind, content))
    pools, decoded = _StoredPools(reader, spans), RuntimeData(other_sections=tuple(others))
    for kind, (start, end) in spans.items():
        if kind in _TABLES:
            name, layout, least = _TABLES[kind]
            count, stride = reader.seek(start).word("a table header"), reader.stride(least)
            if count * stride > end - reader.position:
                raise reader.fail(f"{count} {name} of {stride} bytes do not fit in their section", start)
            decoded.function_stride = stride if kind == _FUNCTIONS else decoded.function_stride
            setattr(decoded, name, reader.table(layout, count, stride, pools, function_stride=stride))
    decoded.strings = tuple(pools.whole(_STRINGS).rstrip(b"\0").decode(errors="replace").split("\0"))
    arrays, offset, words = [], 0, len(pools.whole(_ARRAYS)) // 4
    while offset < words:
        arrays.append(pools.array(offset))
        offset += 1 + len(arrays[-1])
    decoded.index_arrays, decoded.raw_bytes = tuple(arrays), pools.whole(_BLOBS)
    if problem := _dangling(decoded):
        raise reader.fail(problem[1], spans[problem[0]][0])
    _charge_references(reader, decoded)
    return decoded


def _charge_references(reader: Reader, data: RuntimeData) -> None:
    """Count what a reader unfolds when it follows references, as a record's own strings are counted."""
    ports = [
        sum(_weight(data, data.io_attributes[at]) for at in port.attributes) + 1 for port in data.io_nodes
    ]
    nodes = [
        sum(ports[at] for at in node.inputs + node.outputs)
        + sum(_weight(data, data.node_attributes[at]) for at in node.attributes)
        for node in data.node_shaders
    ]
    for function in data.functions:
        reader.charge(sum(len(data.resources[at].name) for at in function.resources) // 16)
        if function.shader_kind == "Node" and data.function_stride >= 52:
            reader.charge(nodes[function.stage_record])


def _weight(data: RuntimeData, attribute: NodeAttribute | IoAttribute) -> int:
    named = attribute.kind in NODE_ID_ATTRIBUTES
    return 1 + (
        len(data.node_ids[attribute.value].name) // 16 if named else len(getattr(attribute, "size", ()))
    )


def encode(data: RuntimeData) -> bytes:
    if not 44 <= data.function_stride <= MAX_STRIDE or data.function_stride % 4:
        raise ContainerError(f"FunctionStride cannot be {data.function_stride}", remedy="use 44 or 52")
    if problem := _dangling(data):
        raise ContainerError(problem[1], remedy="records are counted from 0, in the order of their table")
    pools, scope, contents = _NewPools(data), {"function_stride": data.function_stride}, {}
    for kind, (name, _, stride) in _TABLES.items():
        stride = data.function_stride if kind == _FUNCTIONS else stride
        if records := [pack(record, pools, scope).ljust(stride, b"\0") for record in getattr(data, name)]:
            contents[kind] = pack_words((len(records), stride)) + b"".join(records)
    contents.update({kind: bytes(pool) for kind, pool in pools.sections.items()})
    sections = [(kind, contents[kind]) for kind in _ORDER if contents.get(kind)]
    sections += [(section.type, section.data) for section in data.other_sections]
    offsets, body = [], bytearray()
    for kind, content in sections:
        offsets.append(8 + 4 * len(sections) + len(body))
        body += pack_words((kind, len(padded(content)))) + padded(content)
    return pack_words((_VERSION, len(sections), *offsets)) + body


def _dangling(data: RuntimeData) -> tuple[int, str] | None:
    """Find a reference past the end of a table. Return the section that holds it, and a description."""
    nodes = [each for each in data.functions if each.shader_kind == "Node" and data.function_stride >= 52]
    references: list[tuple[int, str, Any]] = [
        (4, "resources", (number for each in data.functions for number in each.resources)),
        (4, "node_shaders", (each.stage_record for each in nodes)),
        (8, "node_ids", (each.value for each in data.io_attributes if each.kind in NODE_ID_ATTRIBUTES)),
        (9, "node_ids", (each.value for each in data.node_attributes if each.kind in NODE_ID_ATTRIBUTES)),
        (10, "io_attributes", (number for each in data.io_nodes for number in each.attributes)),
        (11, "node_attributes", (number for each in data.node_shaders for number in each.attributes)),
        (11, "io_nodes", (number for each in data.node_shaders for number in each.inputs + each.outputs)),
    ]
    for section, table, numbers in references:
        highest, count = max(numbers, default=-1), len(getattr(data, table))
        if highest >= count:
            return section, f"one of the {_TABLES[section][0]} refers to number {highest} of {count} {table}"
    return None
