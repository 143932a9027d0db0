"""Each stage links to the interface that a direct compile gives."""

import pytest

from dxbuild.container import Container
from dxbuild.link.request import Library

VERTEX = "struct Vertex { float4 position : SV_Position; }; float4 place(uint i);"
PLACE = "cbuffer C : register(b3) { float4 step; }; export float4 place(uint i) { return step * i; }"
ENTRIES = {
    "vs_6_0": '[shader("vertex")] Vertex main(uint i : SV_VertexID) { return (Vertex)place(i); }',
    "ps_6_0": '[shader("pixel")] [earlydepthstencil] float4 main(int i : I) : SV_Target { return place(i); }',
    "cs_6_6": """RWStructuredBuffer<float4> results : register(u0);
        [shader("compute")] [numthreads(8, 4, 1)] [WaveSize(32)]
        void main(uint i : SV_GroupIndex) { results[i] = place(i); }""",
    "gs_6_0": """[shader("geometry")] [maxvertexcount(1)]
        void main(point Vertex v[1], uint i : SV_PrimitiveID, inout PointStream<Vertex> points) {
            points.Append((Vertex)(place(i) + v[0].position)); }""",
    "ds_6_0": """struct Factors { float edges[2] : SV_TessFactor; };
        [shader("domain")] [domain("isoline")]
        Vertex main(Factors factors, float2 at : SV_DomainLocation, OutputPatch<Vertex, 2> patch) {
            return (Vertex)(place(at.x) + patch[1].position); }""",
    "ms_6_5": """struct Payload { uint first; };
        [shader("mesh")] [numthreads(1, 1, 1)] [outputtopology("line")]
        void main(in payload Payload given, out vertices Vertex v[2], out indices uint2 lines[1]) {
            SetMeshOutputCounts(2, 1); lines[0] = uint2(0, 1);
            v[0].position = place(given.first); v[1].position = 1; }""",
}


@pytest.mark.parametrize("profile", ENTRIES)
def test_a_renamed_entry_has_a_direct_compiles_interface(shop, profile):
    entry = VERTEX + ENTRIES[profile]
    libraries = [shop.library("entry", entry), shop.library("place", PLACE)]
    linked = Container.parse(shop.output(libraries, profile, exports=(("Stage", "main"),)))
    direct = Container.parse(shop.compile(PLACE + entry.replace(" main", " Stage"), profile, "-E", "Stage"))
    for part in ("SFI0", "ISG1", "OSG1", "PSG1", "PSV0"):
        assert linked.get(part) == direct.get(part), part
    assert shop.shader_flags(linked.to_bytes()) == shop.shader_flags(direct.to_bytes())


def test_a_geometry_shader_may_read_its_primitive_id(shop):
    libraries = [shop.library("entry", VERTEX + ENTRIES["gs_6_0"]), shop.library("place", PLACE)]
    assert "'SV_PrimitiveID' is invalid" in shop.bare(libraries, "gs_6_0").log
    merged = Library("merged", None, shop.output(libraries, "lib_6_6"))
    assert shop.output([merged], "gs_6_0")
