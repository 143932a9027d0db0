"""PSV0: what the runtime checks as it creates a pipeline (DxilPipelineStateValidation.h)."""

from collections.abc import Iterator
from typing import Annotated, NamedTuple

from msgspec import field

from dxbuild.container.parts.fields import U8, U16, U32, Bool, Flags, Int, Many, Names, Text, Unstored
from dxbuild.container.parts.layout import (
    MAX_STRIDE,
    At,
    Dumped,
    Nested,
    Placed,
    Reader,
    Record,
    When,
    pack,
    pack_words,
    since,
    unpack,
    when,
)
from dxbuild.container.parts.pipeline_names import StoredNames, StringTable, place_names
from dxbuild.container.parts.program import STAGES
from dxbuild.container.parts.signature import COMPONENT_TYPES
from dxbuild.errors import ContainerError

RESOURCE_KINDS = Names(
    32,
    """Invalid Texture1D Texture2D Texture2DMS Texture3D TextureCube Texture1DArray Texture2DArray
    Texture2DMSArray TextureCubeArray TypedBuffer RawBuffer StructuredBuffer CBuffer Sampler TBuffer
    RTAccelerationStructure FeedbackTexture2D FeedbackTexture2DArray""",
)
_RESOURCE_TYPES = """Invalid Sampler CBV SRVTyped SRVRaw SRVStructured UAVTyped UAVRaw UAVStructured
    UAVStructuredWithCounter"""
SEMANTICS = """Arbitrary VertexID InstanceID Position RenderTargetArrayIndex ViewPortArrayIndex ClipDistance
    CullDistance OutputControlPointID DomainLocation PrimitiveID GSInstanceID SampleIndex IsFrontFace Coverage
    InnerCoverage Target Depth DepthLessEqual DepthGreaterEqual StencilRef DispatchThreadID GroupID GroupIndex
    GroupThreadID TessFactor InsideTessFactor ViewID Barycentrics ShadingRate CullPrimitive"""
INTERPOLATIONS = """Undefined Constant Linear LinearCentroid LinearNoperspective LinearNoperspectiveCentroid
    LinearSample LinearNoperspectiveSample Invalid"""
_PRIMITIVES = "Undefined Point Line Triangle LineWithAdjacency=6 TriangleWithAdjacency " + " ".join(
    f"Patch{points}" for points in range(1, 33)
)
_INFO_SIZES = (24, 36, 48, 52, 56)
_STAGE = Names(8, STAGES, dumped_as_number=True)
_STAGE_OFFSET = 24
_ELEMENT_SIZE = 16
_WORDS = Many(Int(32, hexadecimal=True))

Words = tuple[int, ...]


def _choice(names: str, bits: int = 32) -> Names:
    return Names(bits, names, dumped_as_number=True)


class Resource(Record):
    type: Annotated[str, Names(32, _RESOURCE_TYPES)]
    space: U32
    lower_bound: U32
    upper_bound: U32
    kind: Annotated[str, RESOURCE_KINDS, since(2)] = "Invalid"
    flags: Annotated[tuple[str, ...], Flags(32, "UsedByAtomic64", listed=1), since(2)] = ()

    @property
    def register_class(self) -> str:
        """`CBV`, `SRV`, `UAV` or `Sampler`."""
        return self.type[:3] if self.type[:3] in ("SRV", "UAV") else self.type


class Element(Record, kw_only=True):
    name: Annotated[str, Text(32)]
    indices: Annotated[Words, Many(Int(32))] = ()
    indices_offset: Annotated[U32, Dumped.NEVER] = 0
    rows: Annotated[U8, Dumped.NEVER] = 0
    start_row: U8
    cols: Annotated[int, Int(4)]
    start_col: Annotated[int, Int(2)]
    allocated: Annotated[bool, Bool(1)]
    kind: Annotated[str, Names(8, SEMANTICS), At(11)]
    component_type: Annotated[str, Names(8, COMPONENT_TYPES)]
    interpolation: Annotated[str, Names(8, INTERPOLATIONS)]
    dynamic_mask: Annotated[int, Int(4, hexadecimal=True)]
    stream: Annotated[int, Int(2)]

    @property
    def semantic(self) -> str:
        return self.name or f"SV_{self.kind}"


_PS, _HS, _DS, _GS, _MS = (
    when("shader_stage", stage) for stage in ("Pixel", "Hull", "Domain", "Geometry", "Mesh")
)
_TESSELLATION = when("shader_stage", "Hull", "Domain")
_V1 = since(1)
_VIEW_ID = When(lambda scope: bool(scope.get("uses_view_id")))
_Elements = Annotated[tuple[Element, ...], Many(Nested(Element)), _V1]
_Count = Annotated[U8, _V1, Dumped.NEVER]


class Pipeline(Record, kw_only=True):
    """The info record, whose size gives the version, and the tables that follow it.

    `string_table`, `name_offsets` and `index_table` are set only where they are not what DXC would make of
    the elements. With `irregular_tables`, the dependency tables need not fit the vector counts: LLVM
    reads and writes them at any length.
    """

    version: Annotated[int, Unstored(Int(8))]
    shader_stage: Annotated[str, Unstored(_STAGE)]

    depth_output: Annotated[U8, _PS] = 0
    sample_frequency: Annotated[U8, _PS] = 0
    input_control_point_count: Annotated[U32, _TESSELLATION] = 0
    output_control_point_count: Annotated[U32, _HS] = 0
    input_primitive: Annotated[str, _choice(_PRIMITIVES), _GS] = "Undefined"
    output_topology: Annotated[
        str, _choice("Undefined PointList LineList LineStrip TriangleList TriangleStrip"), _GS
    ] = "Undefined"
    output_stream_mask: Annotated[U32, _GS] = 0
    output_position_present: Annotated[U8, when("shader_stage", "Vertex", "Domain", "Geometry")] = 0
    tessellator_domain: Annotated[str, _choice("Undefined IsoLine Tri Quad"), _TESSELLATION, At(8)] = (
        "Undefined"
    )
    tessellator_output_primitive: Annotated[
        str, _choice("Undefined Point Line TriangleCW TriangleCCW"), _HS
    ] = "Undefined"
    group_shared_bytes_used: Annotated[U32, _MS] = 0
    view_id_shared_bytes: Annotated[U32, _MS] = field(name="GroupSharedBytesDependentOnViewID", default=0)
    payload_size_in_bytes: Annotated[U32, when("shader_stage", "Mesh", "Amplification")] = 0
    max_output_vertices: Annotated[U16, _MS] = 0
    max_output_primitives: Annotated[U16, _MS] = 0
    minimum_wave_lane_count: Annotated[U32, At(16)] = 0
    maximum_wave_lane_count: U32 = 0xFFFFFFFF

    stored_stage: _Count = 0
    uses_view_id: Annotated[U8, _V1] = field(name="UsesViewID", default=0)
    max_vertex_count: Annotated[U16, _V1, _GS] = 0
    sig_patch_const_or_prim_vectors: Annotated[U8, _V1, _TESSELLATION] = 0
    sig_prim_vectors: Annotated[U8, _V1, _MS] = 0
    mesh_output_topology: Annotated[str, _choice("Undefined Line Triangle", 8), _V1, _MS] = "Undefined"
    input_count: Annotated[_Count, At(28)] = 0
    output_count: _Count = 0
    patch_count: _Count = 0
    sig_input_vectors: Annotated[U8, _V1] = 0
    sig_output_vectors: Annotated[Words, Many(Int(8), 4), _V1] = (0, 0, 0, 0)
    num_threads_x: Annotated[U32, since(2)] = 0
    num_threads_y: Annotated[U32, since(2)] = 0
    num_threads_z: Annotated[U32, since(2)] = 0
    entry_name_offset: Annotated[U32, since(3), Dumped.NEVER] = 0
    entry_name: Annotated[str, Text(), since(3)] = ""
    group_shared_bytes: Annotated[U32, since(4)] = 0

    resource_stride: Annotated[int, Unstored(Int(32))] = 0
    resources: Annotated[tuple[Resource, ...], Many(Nested(Resource))] = ()
    sig_input_elements: _Elements = ()
    sig_output_elements: _Elements = ()
    sig_patch_or_prim_elements: _Elements = ()
    output_vector_masks: Annotated[tuple[Words, ...], Unstored(Many(_WORDS, 4)), _VIEW_ID] = ((),) * 4
    patch_or_prim_masks: Annotated[Words, _WORDS, _VIEW_ID, _HS] = ()
    primitive_masks: Annotated[Words, _WORDS, _VIEW_ID, _MS, Dumped.APART] = ()
    input_output_map: Annotated[tuple[Words, ...], Unstored(Many(_WORDS, 4)), _V1] = ((),) * 4
    input_patch_map: Annotated[Words, _WORDS, _V1, _HS] = ()
    patch_output_map: Annotated[Words, _WORDS, _V1, _DS] = ()
    irregular_tables: Annotated[bool, Bool(0), _V1, Dumped.APART] = False
    string_table: Annotated[bytes, StringTable(), _V1, Dumped.APART] = b""
    name_offsets: Annotated[Words, Many(Int(32)), _V1, Dumped.APART] = ()
    index_table: Annotated[Words, Many(Int(32)), _V1, Dumped.APART] = ()

    @property
    def elements(self) -> tuple[Element, ...]:
        return self.sig_input_elements + self.sig_output_elements + self.sig_patch_or_prim_elements


def mask_words(vectors: int) -> int:
    """How many words hold a bit for each component of `vectors` rows."""
    return (vectors + 7) // 8


class _Table(NamedTuple):
    """A table of dependencies: the field that holds it, its stream, and its length in words."""

    field: str
    stream: int | None
    length: int

    def of(self, info: Pipeline) -> Words:
        held = getattr(info, self.field)
        return tuple(held if self.stream is None else held[self.stream])

    def store(self, info: Pipeline, words: Words) -> None:
        if self.stream is None:
            setattr(info, self.field, words)
        else:
            held = getattr(info, self.field)
            setattr(info, self.field, (*held[: self.stream], words, *held[self.stream + 1 :]))


def _tables(info: Pipeline) -> Iterator[_Table]:
    """Yield every table in stored order. One that the stage does not have has no words."""
    if info.version == 0:
        return
    stage, inputs = info.shader_stage, 4 * info.sig_input_vectors
    patch = info.sig_patch_const_or_prim_vectors
    patch_words = mask_words(patch) if stage == "Hull" else 0
    outputs = [mask_words(vectors) for vectors in info.sig_output_vectors]
    if stage != "Geometry":
        outputs[1:] = 0, 0, 0
    if info.uses_view_id:
        for stream, words in enumerate(outputs):
            yield _Table("output_vector_masks", stream, words)
        yield _Table("patch_or_prim_masks", None, patch_words)
        yield _Table("primitive_masks", None, mask_words(info.sig_prim_vectors))
    for stream, words in enumerate(outputs):
        yield _Table("input_output_map", stream, 0 if stage == "Mesh" else inputs * words)
    yield _Table("input_patch_map", None, inputs * patch_words)
    yield _Table("patch_output_map", None, 4 * patch * outputs[0] if stage == "Domain" else 0)


def table_problem(info: Pipeline) -> str | None:
    """Describe the first table of dependencies whose length does not follow from the vector counts."""
    for table in _tables(info):
        if (length := len(table.of(info))) != table.length:
            key = table.field.title().replace("_", "")
            return f"{key} has {length} words where the vector counts call for {table.length}"
    return None


def decode(data: bytes, stage: str = "Compute") -> Pipeline:
    """`stage` is the DXIL part's. Only version 0 needs it."""
    reader = Reader("PSV0", data)
    record = reader.read(reader.stride(_INFO_SIZES[0]), "the runtime information")
    version = sum(size <= len(record) for size in _INFO_SIZES) - 1
    stage = _STAGE.decode(record[_STAGE_OFFSET]) if version else stage
    info = unpack(Pipeline, int.from_bytes(record, "little"), version=version, shader_stage=stage)
    count = reader.word("the resource count")
    info.resource_stride = reader.stride(_resource_size(0)) if count else _resource_size(version)
    info.resources = reader.table(Resource, count, info.resource_stride, version=version)
    if version > 0:
        _decode_signatures(reader, info)
    return info


def _decode_signatures(reader: Reader, info: Pipeline) -> None:
    """Read all that follows the resources."""
    names = StoredNames(reader)
    indices = reader.words(reader.word("the index count"), "the semantic indices")
    counts = info.input_count, info.output_count, info.patch_count
    stride = reader.stride(_ELEMENT_SIZE) if any(counts) else 0
    start = reader.position
    info.sig_input_elements, info.sig_output_elements, info.sig_patch_or_prim_elements = (
        reader.table(Element, count, stride, names) for count in counts
    )
    for number, element in enumerate(info.elements):
        element.indices = indices[element.indices_offset : element.indices_offset + element.rows]
        if len(element.indices) < element.rows:
            raise reader.fail(
                "an element's semantic indices are outside their table", start + number * stride
            )
    for table in _tables(info):
        length = min(table.length, (len(reader.data) - reader.position) // 4)
        table.store(info, reader.words(length, "a dependency table"))
    info.irregular_tables = table_problem(info) is not None
    if info.version >= 3:
        info.entry_name = names.string(info.entry_name_offset)

    # Keep of the stored layout only what does not follow from the fields.
    if _place_names(info) != (names.table, names.offsets):
        info.string_table = names.table
        if _place_names(info)[1] != names.offsets:
            info.name_offsets = tuple(names.offsets)
    if _place_indices(info)[0] != indices:
        info.index_table = indices


def encode(info: Pipeline) -> bytes:
    if info.version >= len(_INFO_SIZES):
        raise ContainerError(f"version {info.version} is unknown", remedy="use a version from 0 to 4")
    counts = [
        len(info.sig_input_elements),
        len(info.sig_output_elements),
        len(info.sig_patch_or_prim_elements),
    ]
    if max(counts) > 255:
        raise ContainerError(f"a signature has {max(counts)} elements, but the limit is 255")
    if not info.irregular_tables and (problem := table_problem(info)):
        raise ContainerError(problem, remedy="change the table and the Sig...Vectors fields together")
    strings, name_offsets = _place_names(info)
    size = _INFO_SIZES[info.version]
    data = pack_words([size]) + pack(
        info,
        stored_stage=_STAGE.encode(info.shader_stage),
        input_count=counts[0],
        output_count=counts[1],
        patch_count=counts[2],
        entry_name_offset=name_offsets[-1] if info.version >= 3 else 0,
    ).ljust(size, b"\0")
    data += pack_words([len(info.resources)])
    if info.resources:
        stride = max(info.resource_stride, _resource_size(info.version))
        if stride > MAX_STRIDE:
            raise ContainerError(f"ResourceStride is {stride}, but the limit is {MAX_STRIDE}")
        records = (
            pack(each, outer={"version": info.version}).ljust(stride, b"\0") for each in info.resources
        )
        data += pack_words([stride]) + b"".join(records)
    if info.version == 0:
        return data

    indices, index_offsets = _place_indices(info)
    data += pack_words([len(strings)]) + strings + pack_words([len(indices), *indices])
    if info.elements:
        data += pack_words([_ELEMENT_SIZE])
    for element, name_offset, index_offset in zip(info.elements, name_offsets, index_offsets, strict=False):
        record = pack(element, Placed(name_offset), indices_offset=index_offset, rows=len(element.indices))
        data += record.ljust(_ELEMENT_SIZE, b"\0")
    return data + b"".join(pack_words(table.of(info)) for table in _tables(info))


def _resource_size(version: int) -> int:
    return 24 if version >= 2 else 16


def _place_names(info: Pipeline) -> tuple[bytes, list[int]]:
    """Return the string table, and the offsets of the elements' names and then of the entry point's."""
    names = [element.name for element in info.elements]
    if info.version >= 3:
        names.append(info.entry_name)
    return place_names(names, info.string_table, info.name_offsets)


def _place_indices(info: Pipeline) -> tuple[Words, list[int]]:
    """Return the table of semantic indices, in which equal runs are shared, and each element's offset."""
    indices, offsets = list(info.index_table), []
    spelled = _spell(info.index_table)
    for element in info.elements:
        run = _spell(element.indices)
        if run not in spelled:
            spelled += run
            indices += element.indices
        offsets.append(spelled.count("<", 0, spelled.index(run)))
    return tuple(indices), offsets


def _spell(words: Words) -> str:
    """As text, a run can be searched for quickly, and is never found across the middle of a word."""
    return "".join(f"<{word}>" for word in words)
