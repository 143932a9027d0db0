"""Subobjects through links and export maps. DXC's own compile of the expected source is the oracle."""

import pytest

from dxbuild.container import Container, DigestState, digest_state
from dxbuild.link.exports.compile import compile_with_exports
from tests.link.workshop import runtime

TYPES = "struct Payload { float4 colour; };"
HIT = """[shader("closesthit")] void %s(inout Payload p, BuiltInTriangleIntersectionAttributes a) {
    p.colour = a.barycentrics.x; }"""
MISS = '[shader("miss")] void %s(inout Payload p) { p.colour = 1; }'
CONFIG = "RaytracingShaderConfig sizes = { 16, 8 };"
GROUPS = """
LocalRootSignature material = { "CBV(b0)" };
TriangleHitGroup %(group)s = { "", "%(hit)s" };
SubobjectToExportsAssociation uses = { "material", "%(group)s;elsewhere" };
LocalRootSignature backdrop = { "CBV(b1)" };
SubobjectToExportsAssociation shows = { "backdrop", "%(miss)s" };
"""


def whole(hit="hit", miss="miss", group="group"):
    return TYPES + HIT % hit + MISS % miss + CONFIG + GROUPS % {"hit": hit, "miss": miss, "group": group}


@pytest.fixture
def libraries(shop):
    groups = GROUPS % {"hit": "hit", "miss": "miss", "group": "group"}
    sources = {"hit": TYPES + HIT % "hit" + CONFIG, "miss": TYPES + MISS % "miss" + CONFIG, "groups": groups}
    return [shop.library(*each) for each in sources.items()]


def names(data):
    return [subobject.name for subobject in runtime(data).subobjects]


def test_subobjects_are_carried_into_a_linked_library(shop, libraries):
    assert names(shop.bare_output(libraries, "lib_6_6")) == []
    expected = runtime(shop.compile(whole(), "lib_6_6")).subobjects
    assert runtime(shop.output(libraries, "lib_6_6")).subobjects == expected


def test_hit_groups_and_associations_follow_renames(shop, libraries):
    linked = shop.output(libraries, "lib_6_6", exports=(("Hit", "hit"), ("Miss", "miss")))
    assert runtime(linked).subobjects == runtime(shop.compile(whole("Hit", "Miss"), "lib_6_6")).subobjects


def test_a_map_that_names_subobjects_keeps_only_those(shop, libraries):
    exports = (("", "hit"), ("Opaque", "group"), ("", "uses"), ("", "material"))
    material, group, uses = runtime(shop.output(libraries, "lib_6_6", exports=exports)).subobjects
    assert (material.name, group.name, uses.exports) == ("material", "Opaque", ("Opaque", "elsewhere"))


def test_an_association_that_loses_its_exports_does_not_become_a_default(shop, libraries):
    assert names(shop.output(libraries, "lib_6_6", exports=(("", "hit"),))) == [
        "sizes",
        "material",
        "group",
        "uses",
    ]


def test_a_subobject_must_not_lose_what_it_needs(shop, libraries):
    message = shop.refusal(libraries, "lib_6_6", exports=(("", "miss"),))
    assert "the hit group 'group' needs 'hit', which `exports` leaves out" in message
    message = shop.refusal(libraries, "lib_6_6", exports=(("", "miss"), ("", "shows")))
    assert "the association 'shows' needs 'backdrop'" in message


def test_subobjects_of_one_name_must_be_equal(shop, libraries):
    other = shop.library("other", "RaytracingShaderConfig sizes = { 32, 8 };")
    assert "the subobject 'sizes' is not the same" in shop.refusal([*libraries, other], "lib_6_6")


def test_a_shader_cannot_take_a_subobjects_name(shop, libraries):
    message = shop.refusal(libraries, "lib_6_6", exports=(("group", "hit"),))
    assert "would share the exported name 'group'" in message


def test_exports_on_a_library_give_the_runtime_data_of_the_renamed_source(shop):
    def compile(extra):
        return shop.dxc.compile(whole().encode(), ["-T", "lib_6_6", *extra])

    renames = (("Hit", "hit"), ("Miss", "miss"), ("Opaque", "group"))
    assert runtime(compile(["-exports", "Hit=hit;Miss=miss"]).data).subobjects[2].closest_hit == "hit"
    others = tuple(("", name) for name in ("sizes", "material", "uses", "backdrop", "shows"))
    outcome, problems = compile_with_exports(compile, renames + others)
    assert problems == []
    expected = shop.compile(whole("Hit", "Miss", "Opaque"), "lib_6_6")
    assert Container.parse(outcome.data)["RDAT"] == Container.parse(expected)["RDAT"]
    assert shop.dxc.validate(outcome.data).ok
    assert digest_state(outcome.data) == digest_state(expected) != DigestState.WRONG
