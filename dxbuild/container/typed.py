"""Decode and encode a part by its fourcc."""

from collections.abc import Callable
from typing import Any, NamedTuple

from dxbuild.container.envelope import Container
from dxbuild.container.parts import (
    compiler_version,
    debug_name,
    features,
    pipeline,
    program,
    root_signature,
    runtime_data,
    shader_hash,
    signature,
)
from dxbuild.container.parts.fields import Bytes, Codec
from dxbuild.container.parts.layout import Nested


class PartKind(NamedTuple):
    """`key` holds the part's fields in a dump. `in_llvm` says whether LLVM 22 has that key for it."""

    title: str
    key: str
    codec: Codec
    decode: Callable[[bytes], Any]
    encode: Callable[[Any], bytes]
    in_llvm: bool = False


def _signature(name: str, title: str) -> PartKind:
    codec = Nested(signature.Signature)
    return PartKind(
        title, "Signature", codec, lambda data: signature.decode(data, name), signature.encode, True
    )


def _program(name: str, title: str) -> PartKind:
    codec = Nested(program.Program)
    return PartKind(
        title, "Program", codec, lambda data: program.decode(data, name), program.encode, name == "DXIL"
    )


def _of(module: Any, title: str, key: str, codec: Codec, *, in_llvm: bool = False) -> PartKind:
    return PartKind(title, key, codec, module.decode, module.encode, in_llvm)


KINDS = {
    "SFI0": _of(features, "required features", "Flags", features.FEATURES, in_llvm=True),
    "ISG1": _signature("ISG1", "input signature"),
    "OSG1": _signature("OSG1", "output signature"),
    "PSG1": _signature("PSG1", "patch constant or primitive signature"),
    "PSV0": _of(pipeline, "pipeline runtime information", "PSVInfo", Nested(pipeline.Pipeline), in_llvm=True),
    "RTS0": _of(
        root_signature, "root signature", "RootSignature", Nested(root_signature.RootSignature), in_llvm=True
    ),
    "HASH": _of(shader_hash, "shader hash", "Hash", Nested(shader_hash.ShaderHash), in_llvm=True),
    "DXIL": _program("DXIL", "program"),
    "ILDB": _program("ILDB", "program with debug information"),
    "STAT": _program("STAT", "reflection"),
    "RDAT": _of(runtime_data, "library runtime data", "RuntimeData", Nested(runtime_data.RuntimeData)),
    "ILDN": _of(debug_name, "debug name", "DebugName", Nested(debug_name.DebugName)),
    "VERS": _of(
        compiler_version, "compiler version", "CompilerVersion", Nested(compiler_version.CompilerVersion)
    ),
    "PRIV": PartKind("private data", "PrivateData", Bytes(), bytes, bytes),
}


def is_known(container: Container, name: str, data: bytes) -> bool:
    """Whether a part should decode, so that it is damaged if it does not."""
    if name == "RTS0":
        return not root_signature.is_newer(data)
    if name == "STAT" and "DXIL" not in container and data[8:12] != b"DXIL":
        return False  # FXC keeps instruction counts under this name
    return name in KINDS and not is_blank(name, data)


def is_blank(name: str, data: bytes) -> bool:
    """Whether this is what LLVM's obj2yaml leaves of a part that it does not know: zeros."""
    return name in ("STAT", "ILDB", "RDAT") and bool(data) and not any(data)


def decode_part(container: Container, name: str, data: bytes | None = None) -> Any:
    """Return the fields of a part that is in `KINDS`. `data` picks one of several parts of that name."""
    data = container[name] if data is None else data
    if name == "PSV0" and "DXIL" in container:
        return pipeline.decode(data, program.stage_of(container["DXIL"]))
    return KINDS[name].decode(data)


def decode_known(container: Container) -> dict[str, Any]:
    """Decode every part that we know, and so find any damage. Of parts with one name, return the first.

    The result is only for reading. To edit a part, use `decode_part`.
    """
    decoded: dict[str, Any] = {}
    for name, data in container.parts:
        if is_known(container, name, data):
            fields = (
                root_signature.decode_shared(data) if name == "RTS0" else decode_part(container, name, data)
            )
            decoded.setdefault(name, fields)
    return decoded


def encode_part(name: str, fields: Any) -> bytes:
    return KINDS[name].encode(fields)
