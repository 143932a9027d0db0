"""Everything that `inspect` shows and `diff` compares, as plain values fit for JSON."""

from typing import Any

import msgspec

from dxbuild.container.digest import digest_state
from dxbuild.container.envelope import Container, read_header
from dxbuild.container.inspection.root_text import root_signature_text
from dxbuild.container.inspection.view_id import dependencies
from dxbuild.container.parts import root_signature
from dxbuild.container.parts.layout import present
from dxbuild.container.parts.pipeline import Pipeline
from dxbuild.container.parts.runtime_data import NODE_ID_ATTRIBUTES, RuntimeData
from dxbuild.container.reflection import reflect
from dxbuild.container.typed import KINDS, decode_known, is_blank

_OTHER_TITLES = {
    **dict.fromkeys(("SHDR", "SHEX"), "FXC program"),
    **dict.fromkeys(("ISGN", "OSGN", "OSG5", "PCSG"), "FXC signature"),
    "RDEF": "FXC reflection",
    "SRCI": "sources and arguments",
    "PDBI": "PDB information",
}
_PIPELINE_BOOKKEEPING = ("sig_", "resource", "shader_stage", "entry_name", "num_threads")


def describe(data: bytes) -> dict[str, Any]:
    """A key is absent when the container has no part for it."""
    container = Container.parse(data)
    parts = decode_known(container)
    described: dict[str, Any] = {
        "format": 1,
        "size": len(data),
        "digest": {"state": digest_state(data).value, "value": read_header(data).digest.hex()},
        "parts": [
            {"name": name, "offset": offset, "size": len(content), "holds": _title(name, content, parts)}
            for (name, content), offset in zip(container.parts, container.offsets, strict=True)
        ],
    }
    if "SFI0" in parts:
        described["features"] = list(parts["SFI0"])
    if found := parts.get("HASH"):
        described["shader_hash"] = {"value": found.digest.hex(), "includes_source": found.includes_source}
    if found := parts.get("ILDN"):
        described["debug_name"] = found.name
    if found := parts.get("VERS"):
        version = found.custom_version_string or f"{found.major}.{found.minor}"
        described["compiler"] = f"{version} {found.commit_sha}".strip()
    if "DXIL" in parts:
        reflection = msgspec.json.decode(msgspec.json.encode(reflect(container)))
        described |= {key: value for key, value in reflection.items() if key not in described}
    if found := parts.get("PSV0"):
        described |= {"pipeline": _pipeline(found), "dependencies": dependencies(found)}
    if found := parts.get("RTS0"):
        described["root_signature"] = _root_signature(found)
    if found := parts.get("RDAT"):
        described |= {"subobjects": _subobjects(found), "nodes": _nodes(found)}
    return described


def _title(name: str, content: bytes, decoded: dict[str, Any]) -> str:
    if is_blank(name, content):
        return "only zeros"
    if name in KINDS:
        return KINDS[name].title if name in decoded else "a layout that dxbuild does not read"
    return _OTHER_TITLES.get(name, "unknown")


def _pipeline(info: Pipeline) -> dict[str, Any]:
    return {
        name: value
        for name, value in present(info).items()
        if isinstance(value, int | str) and not name.startswith(_PIPELINE_BOOKKEEPING)
    }


def _root_signature(root: root_signature.RootSignature) -> dict[str, Any]:
    return {"version": root_signature.VERSIONS[root.version], "hlsl": root_signature_text(root)}


def _subobjects(runtime: RuntimeData) -> list[dict[str, Any]]:
    described = [present(subobject) for subobject in runtime.subobjects]
    for fields in described:
        if (blob := fields.get("root_signature")) is not None:
            newer = root_signature.is_newer(blob)
            root = None if newer else root_signature.decode(blob, "RDAT (a subobject's root signature)")
            fields["root_signature"] = _root_signature(root) if root else {"version": "later", "hlsl": ""}
    return described


def _nodes(runtime: RuntimeData) -> list[dict[str, Any]]:
    def value(attribute: Any) -> Any:
        if attribute.kind in NODE_ID_ATTRIBUTES:
            target = runtime.node_ids[attribute.value]
            return f"{target.name}[{target.index}]"
        fields = {name: held for name, held in present(attribute).items() if name != "kind"}
        return fields if len(fields) > 1 else next(iter(fields.values()))

    ports = [
        {"kind": port.kind, "flags": port.flags}
        | {runtime.io_attributes[at].kind: value(runtime.io_attributes[at]) for at in port.attributes}
        for port in runtime.io_nodes
    ]
    nodes = []
    for function in runtime.functions:
        if function.shader_kind == "Node" and runtime.function_stride >= 52:
            node = runtime.node_shaders[function.stage_record]
            attributes = (runtime.node_attributes[at] for at in node.attributes)
            nodes.append(
                {
                    "name": function.unmangled_name,
                    "launch_type": node.launch_type,
                    "attributes": {attribute.kind: value(attribute) for attribute in attributes},
                    "inputs": [ports[at] for at in node.inputs],
                    "outputs": [ports[at] for at in node.outputs],
                }
            )
    return nodes
