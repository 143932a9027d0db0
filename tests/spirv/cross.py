"""Put our reflection and that of `spirv-cross --reflect` into one form, to compare them."""

import json
import re
from math import prod
from unittest.mock import ANY

import pytest

from tests.spirv.samples import tool

_LISTS = {
    "ubos": ["UNIFORM_BUFFER"],
    "ssbos": ["STORAGE_BUFFER"],
    "textures": ["COMBINED_IMAGE_SAMPLER", "UNIFORM_TEXEL_BUFFER"],
    "separate_images": ["SAMPLED_IMAGE", "UNIFORM_TEXEL_BUFFER"],
    "images": ["STORAGE_IMAGE", "STORAGE_TEXEL_BUFFER"],
    "separate_samplers": ["SAMPLER"],
    "subpass_inputs": ["INPUT_ATTACHMENT"],
    "acceleration_structures": ["ACCELERATION_STRUCTURE_KHR"],
    "push_constants": [None],
}
_PREFIXES = {"float": "", "int": "i", "uint": "u", "double": "d", "bool": "b", "float16_t": "f16"}
_PREFIXES |= {f"{sign}int{bits}_t": f"{sign or 'i'}{bits}" for sign in ("", "u") for bits in (8, 16, 64)}


def assert_agrees(data, ours):
    theirs = json.loads(tool("spirv-cross", data, "--reflect"))
    _compare_resources(ours, theirs)
    assert {each["id"]: each["default_value"] for each in theirs.get("specialization_constants", [])} == {
        each.id: _approximately(each.default) for each in ours.specialization_constants
    }
    if ours.entry:
        (entry,) = theirs["entryPoints"]
        assert entry["name"] == ours.entry
        if not any(entry.get("workgroup_size_is_spec_constant_id", [True])):
            assert tuple(entry["workgroup_size"]) == ours.thread_group_size
        _compare_locations(ours, theirs)


def _approximately(value):
    return pytest.approx(value) if isinstance(value, float) else value


def _compare_resources(ours, theirs):
    left = [*ours.bindings, *ours.push_constants]
    for key, types in _LISTS.items():
        for resource in theirs.get(key, []):
            place = resource.get("set"), resource.get("binding")
            fitting = [each for each in left if (each.space, each.register) == place]
            fitting = [each for each in fitting if each.descriptor_type in types]
            assert fitting, resource
            mine = next((each for each in fitting if each.name == resource["name"]), fitting[0])
            left.remove(mine)
            _compare_resource(mine, resource, theirs)
    # From SPIR-V 1.4 on, spirv-cross lists only what the first entry point uses.
    assert all(theirs["entryPoints"][0]["name"] not in each.used_by for each in left)


def _compare_resource(mine, resource, theirs):
    assert (mine.count or 0) == prod(resource.get("array", []))
    assert mine.input_attachment == resource.get("input_attachment_index")
    if mine.descriptor_type == "STORAGE_BUFFER":
        assert (mine.register_class == "SRV") == resource.get("readonly", False)
    if mine.descriptor_type in _LISTS["images"]:
        assert (mine.image_format or "").lower().replace("_", "") == resource.get("format", "").replace(
            "_", ""
        )
    if mine.layout is None:
        return
    block = theirs["types"][resource["type"]]
    members, expected = mine.layout.members, list(_their_leaves(theirs["types"], block, 0))
    if mine.kind == "StructuredBuffer":
        assert mine.layout.size == block["members"][0]["array_stride"]
        assert list(_our_leaves(members[0].members)) == expected[1:]
        assert members[0].scalar is None or _glsl_type(members[0]) == expected[0][1]
    elif len(members) == 1 and members[0].name == mine.name and members[0].type in block["name"][5:]:
        assert expected in (list(_our_leaves(members[0].members)), list(_our_leaves(members)))
    else:
        assert list(_our_leaves(members)) == expected


def _their_leaves(types, struct, start):
    for member in struct["members"]:
        offset, inner = start + member["offset"], types.get(member["type"])
        yield (
            re.sub(r"^_m\d+$", "", member["name"]),  # its name for what has none
            None if inner else member["type"],
            offset,
            member.get("array", [])[::-1] if all(member.get("array_size_is_literal", [])) else ANY,
            member.get("array_stride"),
            member.get("matrix_stride"),
            member.get("row_major", False),
        )
        if inner:
            yield from _their_leaves(types, inner, offset)


def _our_leaves(members):
    for member in members:
        yield (
            member.name,
            _glsl_type(member) if member.scalar else None,
            member.offset,
            list(member.array),
            member.array_stride * prod(member.array[1:]) if member.array else None,
            member.matrix_stride,
            member.matrix_order == "column_major",
        )
        yield from _our_leaves(member.members)


def _glsl_type(member):
    scalar = member.scalar.removeprefix("min16")
    if member.matrix_order:
        shape = member.rows if member.rows == member.columns else f"{member.rows}x{member.columns}"
        return f"{_PREFIXES[scalar]}mat{shape}"
    return f"{_PREFIXES[scalar]}vec{member.columns}" if member.columns > 1 else scalar


def _compare_locations(ours, theirs):
    rows = (*ours.inputs, *ours.outputs, *ours.patch_constants)
    located = {(row.name, row.register) for row in rows if not row.built_in}
    listed = {
        (each["name"], each.get("location")) for each in theirs.get("inputs", []) + theirs.get("outputs", [])
    }
    assert listed <= located  # spirv-cross gives only the first location of each
    assert {name for name, _ in listed} == {name for name, _ in located}
