"""The records of RDAT's tables (RDAT_LibraryTypes.inl and RDAT_SubobjectTypes.inl).

A record refers to another by its position in that one's table.
"""

from typing import Annotated, Any

from dxbuild.container.parts.features import FEATURES
from dxbuild.container.parts.fields import (
    NULL,
    U8,
    U16,
    U32,
    Bytes,
    Codec,
    Flags,
    Int,
    Many,
    Names,
    String,
    Text,
)
from dxbuild.container.parts.layout import Record, When, when
from dxbuild.container.parts.pipeline import RESOURCE_KINDS
from dxbuild.container.parts.program import STAGES

DXIL_COMPONENT_TYPES = """Invalid I1 I16 U16 I32 U32 I64 U64 F16 F32 F64 SNormF16 UNormF16 SNormF32 UNormF32
    SNormF64 UNormF64 PackedS8x32 PackedU8x32"""
_RESOURCE_FLAGS = "GloballyCoherent Counter RasterizerOrdered DynamicIndexing Atomics64 ReorderCoherent"
_SHADER_FLAGS = "NodeProgramEntry OutputPositionPresent DepthOutput SampleFrequency UsesViewID"
_SUBOBJECTS = """StateObjectConfig GlobalRootSignature LocalRootSignature SubobjectToExportsAssociation=8
    RaytracingShaderConfig RaytracingPipelineConfig HitGroup RaytracingPipelineConfig1"""
_STATE_FLAGS = """AllowLocalDependenciesOnExternalDefinitions AllowExternalDependenciesOnLocalDefinitions
    AllowStateObjectAdditions"""
_PIPELINE_FLAGS = "SkipTriangles=8 SkipProceduralPrimitives AllowOpacityMicromaps"
_NODE_ATTRIBUTES = """None ID NumThreads ShareInputOf DispatchGrid MaxRecursionDepth
    LocalRootArgumentsTableIndex MaxDispatchGrid"""
_IO_ATTRIBUTES = """None OutputID MaxRecords MaxRecordsSharedWith RecordSizeInBytes RecordDispatchGrid
    OutputArraySize AllowSparseNodes RecordAlignmentInBytes"""
_IO_KINDS = """EmptyInput=0x9 NodeOutput=0x6 NodeOutputArray=0x16 EmptyOutput=0xA EmptyOutputArray=0x1A
    DispatchNodeInputRecord=0x61 RWDispatchNodeInputRecord=0x65 GroupNodeInputRecords=0x41
    RWGroupNodeInputRecords=0x45 ThreadNodeInputRecord=0x21 RWThreadNodeInputRecord=0x25"""
_GRIDS = ("NumThreads", "DispatchGrid", "MaxDispatchGrid")


class _Array(Many):
    """A tuple that is stored among the index arrays."""

    def __init__(self, item: Codec, *, null_if_empty: bool = False) -> None:
        super().__init__(item)
        self.bits, self._null_if_empty = 32, null_if_empty

    def decode(self, raw: int, pools: Any) -> tuple[Any, ...]:
        return () if raw == NULL else tuple(self.item.decode(item, pools) for item in pools.array(raw))

    def encode(self, value: tuple[Any, ...], pools: Any) -> int:
        if self._null_if_empty and not value:
            return NULL
        return int(pools.add_array(tuple(self.item.encode(item, pools) for item in value)))


class _Blob(Bytes):
    """Bytes that are stored as an offset and a size among the raw bytes."""

    def __init__(self) -> None:
        super().__init__()
        self.bits = 64

    def decode(self, raw: int, pools: Any) -> bytes:
        return bytes(pools.blob(raw & NULL, raw >> 32))

    def encode(self, value: bytes, pools: Any) -> int:
        return int(pools.add_blob(value)) | len(value) << 32


_Numbers = Annotated[tuple[int, ...], _Array(Int(32))]
_Strings = Annotated[tuple[str, ...], _Array(Text(32))]
_WIDE = When(lambda scope: scope["function_stride"] >= 52)


class Resource(Record):
    """A resource with no register yet has `NULL` as its space and bounds."""

    register_class: Annotated[str, Names(32, "SRV UAV CBV Sampler")]
    kind: Annotated[str, RESOURCE_KINDS]
    id: U32
    space: U32
    lower_bound: U32
    upper_bound: U32
    name: String
    flags: Annotated[tuple[str, ...], Flags(32, _RESOURCE_FLAGS)] = ()


class Function(Record):
    """`resources` are those that it uses itself; `dependencies` are the undefined functions that it calls."""

    name: String
    unmangled_name: String
    resources: Annotated[tuple[int, ...], _Array(Int(32), null_if_empty=True)]
    dependencies: Annotated[tuple[str, ...], _Array(Text(32), null_if_empty=True)]
    shader_kind: Annotated[str, Names(32, STAGES)]
    payload_size: U32
    attribute_size: U32
    features: Annotated[tuple[str, ...], FEATURES]
    stages: Annotated[tuple[str, ...], Flags(32, STAGES)]
    min_shader_target: Annotated[int, Int(32, hexadecimal=True)]
    min_wave_lanes: Annotated[U8, _WIDE] = 0
    max_wave_lanes: Annotated[U8, _WIDE] = 0
    flags: Annotated[tuple[str, ...], Flags(16, _SHADER_FLAGS), _WIDE] = ()
    stage_record: Annotated[U32, _WIDE] = NULL


_HIT_GROUP = when("kind", "HitGroup")
_ASSOCIATION = when("kind", "SubobjectToExportsAssociation")
_SHADER_CONFIG = when("kind", "RaytracingShaderConfig")


class Subobject(Record):
    kind: Annotated[str, Names(32, _SUBOBJECTS)]
    name: String
    state_flags: Annotated[tuple[str, ...], Flags(32, _STATE_FLAGS), when("kind", "StateObjectConfig")] = ()
    root_signature: Annotated[bytes, _Blob(), when("kind", "GlobalRootSignature", "LocalRootSignature")] = b""
    subobject: Annotated[String, _ASSOCIATION] = ""
    exports: Annotated[_Strings, _ASSOCIATION] = ()
    max_payload_size: Annotated[U32, _SHADER_CONFIG] = 0
    max_attribute_size: Annotated[U32, _SHADER_CONFIG] = 0
    max_recursion_depth: Annotated[
        U32, when("kind", "RaytracingPipelineConfig", "RaytracingPipelineConfig1")
    ] = 0
    pipeline_flags: Annotated[
        tuple[str, ...], Flags(32, _PIPELINE_FLAGS), when("kind", "RaytracingPipelineConfig1")
    ] = ()
    hit_group_type: Annotated[str, Names(32, "Triangle ProceduralPrimitive"), _HIT_GROUP] = "Triangle"
    any_hit: Annotated[String, _HIT_GROUP] = ""
    closest_hit: Annotated[String, _HIT_GROUP] = ""
    intersection: Annotated[String, _HIT_GROUP] = ""


class NodeId(Record):
    name: String
    index: U32


class NodeAttribute(Record):
    """For `ID` and `ShareInputOf`, `value` refers to a `NodeId`."""

    kind: Annotated[str, Names(32, _NODE_ATTRIBUTES)]
    size: Annotated[_Numbers, when("kind", *_GRIDS)] = ()
    value: Annotated[U32, When(lambda scope: scope["kind"] not in _GRIDS)] = 0


_GRID = when("kind", "RecordDispatchGrid")


class IoAttribute(Record):
    """For `OutputID`, `value` refers to a `NodeId`."""

    kind: Annotated[str, Names(32, _IO_ATTRIBUTES)]
    byte_offset: Annotated[U16, _GRID] = 0
    components: Annotated[int, Int(2), _GRID] = 0
    component_type: Annotated[str, Names(14, DXIL_COMPONENT_TYPES), _GRID] = "Invalid"
    value: Annotated[U32, When(lambda scope: not _GRID.test(scope))] = 0


class IoNode(Record):
    kind: Annotated[str, Names(8, _IO_KINDS)]
    flags: Annotated[tuple[str, ...], Flags(24, "TrackRWInputSharing GloballyCoherent")]
    attributes: _Numbers


class NodeShader(Record):
    launch_type: Annotated[str, Names(32, "Invalid Broadcasting Coalescing Thread Mesh")]
    group_shared_bytes: U32
    attributes: _Numbers
    outputs: _Numbers
    inputs: _Numbers
