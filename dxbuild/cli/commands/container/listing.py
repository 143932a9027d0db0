"""Lay out the description of a container or a SPIR-V module, and differences, for people to read."""

from collections.abc import Iterable, Iterator
from typing import Any

from dxbuild.container.inspection.diff import Difference
from dxbuild.container.root_check import register_text

Described = dict[str, Any]
Rows = Iterable[Iterable[object]]
Sections = Iterator[tuple[str, list[str]]]  # each a title and lines; one with no lines is not shown
_ANY_WAVE_SIZE = {("minimum_wave_lane_count", 0), ("maximum_wave_lane_count", 0xFFFFFFFF)}
_WIDEST_COLUMN = 60


def render(path: str, described: Described) -> str:
    sections = _sections(described) if "parts" in described else _spirv_sections(described)
    blocks = [[path, *_table(_summary(described))]]
    blocks += [[title, *lines] for title, lines in sections if lines]
    return "\n\n".join("\n  ".join(block) for block in blocks) + "\n"


def difference(found: Difference) -> str:
    where, old, new = found
    if old is None or new is None:
        sign, value = ("+", new) if old is None else ("-", old)
        return f"{sign} {where}: {_text(value)}\n"
    return f"~ {where}: {_text(old) or 'none'} -> {_text(new) or 'none'}\n"


def _text(value: Any) -> str:
    if type(value) in (str, int):  # nearly every cell is
        return str(value).replace("\n", " ")
    if isinstance(value, dict):
        shown = (
            (key, _text(item)) for key, item in value.items() if key not in ("name", "layout", "members")
        )
        return ", ".join(f"{key.replace('_', ' ')} {item}" for key, item in shown if item)
    if isinstance(value, list | tuple):
        return ("; " if any(isinstance(item, dict) for item in value) else ", ").join(map(_text, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if value is None else str(value)


def _table(rows: Rows, heading: str = "") -> list[str]:
    """Align `rows`. Columns that are empty throughout are left out."""
    cells = [[_text(cell) for cell in row] for row in rows]
    filled = [any(column) for column in zip(*cells, strict=True)]
    cells = [heading.split("|"), *cells] if cells and heading else cells
    widths = [min(_WIDEST_COLUMN, max(map(len, column))) for column in zip(*cells, strict=True)]
    return [
        "  ".join(
            cell.ljust(width) for cell, width, kept in zip(row, widths, filled, strict=True) if kept
        ).rstrip()
        for row in cells
    ]


def _summary(described: Described) -> Rows:
    digest, shader_hash = described.get("digest"), described.get("shader_hash")
    rows = {
        "profile": described.get("profile"),
        "stage": None if digest else described["stage"],  # a container's profile says it
        "entry point": described.get("entry"),
        "thread group": " x ".join(map(str, described.get("thread_group_size") or ())),
        "size": f"{described['size']} bytes",
        "digest": f"{digest['state']} ({digest['value']})" if digest else None,
        "shader hash": _shader_hash(shader_hash) if shader_hash else None,
        "debug name": described.get("debug_name"),
        "compiler": described.get("compiler"),
        "requires": described.get("features"),
        "capabilities": described.get("capabilities"),
        "extensions": described.get("extensions"),
        "stripped of": described.get("missing"),
    }
    return [row for row in rows.items() if row[1]]


def _shader_hash(shader_hash: Described) -> str:
    return (
        f"{shader_hash['value']} (from the source)"
        if shader_hash["includes_source"]
        else shader_hash["value"]
    )


def _sections(described: Described) -> Sections:
    yield "Parts", _table((part.values() for part in described["parts"]), "name|offset|size|holds")
    yield from _signatures(described, "")
    pipeline = (row for row in described.get("pipeline", {}).items() if row not in _ANY_WAVE_SIZE)
    yield "Pipeline runtime information", _table((name.replace("_", " "), value) for name, value in pipeline)

    bindings = described.get("bindings", ())
    yield "Resource bindings", _table(map(_binding, bindings), "name|class|kind|element|registers|flags")
    yield from _layouts(bindings)

    dependencies = [
        (
            row["output"],
            f"stream {row['stream']}" if row["stream"] else row["signature"].removeprefix("output"),
            ["SV_ViewID", *row["inputs"]] if row["view_id"] else row["inputs"],
        )
        for row in described.get("dependencies", ())
    ]
    yield "ViewID and input dependencies", _table(dependencies, "output|of|depends on")
    if root := described.get("root_signature"):
        yield f"Root signature {root['version']}", (root["hlsl"] or "(empty)").split("\n")

    yield from _exports(described.get("functions", ()))
    yield "Subobjects", _table(map(_subobject, described.get("subobjects", ())))
    for node in described.get("nodes", ()):
        ports = [(side[:-1], port) for side in ("inputs", "outputs") for port in node[side]]
        yield f"{node['launch_type']} node {node['name']}", _table([*node["attributes"].items(), *ports])
    yield "Instructions", _table(described.get("instructions", {}).items())


def _spirv_sections(described: Described) -> Sections:
    yield from _signatures(described, "")
    heading = "name|set|binding|count|descriptor type|kind|element|format|notes"
    yield "Resource bindings", _table(map(_descriptor, described["bindings"]), heading)
    collisions = [
        (each["name"], each["resources"], "needs a combined image sampler" if each["can_be_combined"] else "")
        for each in described["collisions"]
    ]
    yield "Bindings that collide", _table(collisions)
    yield from _layouts([*described["bindings"], *described["push_constants"], *described["shader_records"]])
    constants = (constant.values() for constant in described["specialization_constants"])
    yield "Specialisation constants", _table(constants, "id|name|type|default")
    yield from _exports(described["functions"])
    sources = [
        (each["name"], f"{each['text_size']} bytes" if each["text_size"] else "no text")
        for each in described["sources"]
    ]
    yield "Source files", _table(sources)
    yield "Instructions", _table(described.get("instructions", {}).items())


def _descriptor(binding: Described) -> Iterable[object]:
    notes = list(binding["flags"])
    if binding["input_attachment"] is not None:
        notes.append(f"attachment {binding['input_attachment']}")
    if not binding["used_by"]:
        notes.append("unused")
    place = binding["space"], binding["register"], binding["count"] or "unbounded"
    shown = ("descriptor_type", "kind", "element_type", "image_format")
    return binding["name"], *place, *(binding[key] for key in shown), notes


def _layouts(bindings: Iterable[Described]) -> Sections:
    for binding in bindings:
        if not (layout := binding["layout"]):
            continue
        title = f"{binding['kind']} {binding['name'] or _registers(binding)}: {layout['size']} bytes"
        if binding["kind"] == "StructuredBuffer":
            title += " for each element"
        if layout["members"] is None:
            yield title, ["the container does not have its layout"]
        else:
            yield title, _table(_members(layout["members"], ""), "offset|size|member|notes")


def _exports(functions: list[Described]) -> Sections:
    heading = "name|stage|details|resources|unresolved calls|mangled name"
    yield "Exports", _table(map(_function, functions), heading)
    for function in functions:
        yield from _signatures(function, f" of {function['name']}")


def _signatures(owner: Described, suffix: str) -> Sections:
    third = "Primitive" if owner.get("stage") == "Mesh" else "Patch constant"
    for title, key in (("Input", "inputs"), ("Output", "outputs"), (third, "patch_constants")):
        parameters = owner.get(key, ())
        place = "location" if any("built_in" in row for row in parameters) else "register"
        heading = f"semantic|index|type|{place}|mask|used|system value|stream|built-in|variable"
        yield f"{title} signature{suffix}", _table(map(_parameter, parameters), heading)


def _parameter(row: Described) -> Iterable[object]:
    shown = ("semantic", "index", "scalar", "register", "mask", "used", "system_value")
    return *(row[key] for key in shown), row["stream"] or None, row.get("built_in"), row.get("name")


def _registers(binding: Described) -> str:
    if binding["register"] is None:
        return "unassigned"
    if "descriptor_type" in binding:
        return f"set {binding['space']}, binding {binding['register']}"
    return register_text(
        binding["register_class"], binding["space"] or 0, binding["register"], binding["count"]
    )


def _binding(binding: Described) -> Iterable[object]:
    shown = ("name", "register_class", "kind", "element_type")
    return *(binding[key] for key in shown), _registers(binding), binding["flags"]


def _members(members: Iterable[Described], indent: str) -> Iterator[Iterable[object]]:
    for member in members:
        bounds = "".join(f"[{bound or ''}]" for bound in member.get("array", ()))
        declared = f"{member.get('matrix_order', '')} {member['type']} {member['name']}{bounds}".lstrip()
        notes = [f"stride {member['array_stride']}"] if bounds else []
        if "bit_width" in member:
            declared += f" : {member['bit_width']}"
            notes.append(f"from bit {member['bit_offset']}")
        if member.get("used") is False:
            notes.append("unused")
        yield member["offset"], member["size"], indent + declared, notes
        yield from _members(member.get("members", ()), indent + "  ")


def _function(function: Described) -> Iterable[object]:
    details = {
        key: function[key] or None
        for key in ("thread_group_size", "payload_size", "attribute_size", "features")
    }
    mangled = function["mangled_name"] if function["mangled_name"] != function["name"] else None
    return (
        function["name"],
        function["stage"],
        details,
        function["resources"],
        function["unresolved_calls"],
        mangled,
    )


def _subobject(subobject: Described) -> Iterable[object]:
    fields = {key: value for key, value in subobject.items() if key != "kind"}
    return subobject["name"], subobject["kind"], fields.get("root_signature", {}).get("hlsl", fields)
