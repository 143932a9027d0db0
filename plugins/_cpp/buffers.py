"""Write the header that gives a target's buffers their names in C++.

A buffer whose layout differs between variants, or between DXIL and SPIR-V, has no plain name, so that no
code takes the wrong struct.
"""

import posixpath
from collections.abc import Iterable, Mapping
from functools import lru_cache

import msgspec
from msgspec.structs import replace

import dxbuild
from dxbuild.container.reflection import Binding, Layout

from .. import _c, _notes
from . import structs
from .structs import Struct

_CONSTANTS = ("CBuffer", "TBuffer", "PushConstant", "ShaderRecord")

Buffers = dict[str, Struct]  # by their names in HLSL
Variants = dict[str, Buffers]  # by variant key


class _Buffer(msgspec.Struct):
    name: str
    is_structured: bool
    layout: Layout


def note_of(bindings: Iterable[Binding]) -> str:
    """Return what `emit` needs to know of one shader."""
    buffers = []
    for binding in bindings:
        is_structured, layout = binding.kind == "StructuredBuffer", binding.layout
        if binding.name and layout and layout.members and layout.size:
            # Variants that read other members still have the same layout.
            members = tuple(replace(member, used=None) for member in layout.members)
            if is_structured or binding.kind in _CONSTANTS:
                buffers.append(_Buffer(binding.name, is_structured, Layout(layout.size, members)))
    return _notes.pack(buffers)


def emit(
    build: dxbuild.Build, shaders: list[dxbuild.BuiltShader], path: str, folder: str, namespaces: list[str]
) -> None:
    """Write a target's header at `path`, and the headers of its structs in `folder`."""
    by_format = _structs_by_format(shaders)
    found = [pair for variants in by_format.values() for own in variants.values() for pair in own.items()]
    used = dict.fromkeys(struct for _, struct in found)
    support = posixpath.join(folder, structs.SUPPORT)
    build.emit(support, _c.BANNER + _c.source(structs.SUPPORT))
    _emit_structs(build, folder, used)
    lines = [
        _c.include(support, path),
        *(_c.include(posixpath.join(folder, struct.file), path) for struct in used),
        " ".join(f"namespace {each} {{" for each in namespaces),
        *_target_scope(by_format, _cpp_names(dict(found))),
        "}" * len(namespaces),
    ]
    build.emit(path, _c.header(path, lines))


def _emit_structs(build: dxbuild.Build, folder: str, wanted: Iterable[Struct]) -> None:
    for struct in wanted:
        build.emit(posixpath.join(folder, struct.file), struct.text)
        _emit_structs(build, folder, struct.inner)


def _structs_by_format(shaders: list[dxbuild.BuiltShader]) -> dict[str, Variants]:
    """SPIR-V takes DXIL's struct wherever that fits, since the two spell some types differently."""
    by_format: dict[str, Variants] = {}
    for shader in shaders:
        by_format.setdefault(shader.format, {})[_c.variant_key(shader.variant)] = _buffers(shader.note)
    for key, buffers in by_format.get("spirv", {}).items():
        twins = by_format.get("dxil", {}).get(key, {})
        fitting = {
            name: twins[name]
            for name in buffers
            if name in twins and twins[name].shape == buffers[name].shape
        }
        by_format["spirv"][key] = buffers | fitting
    return by_format


@lru_cache(maxsize=1024)
def _buffers(note: str) -> Buffers:
    return dict(_struct(bytes(encoded)) for encoded in _notes.unpack(note, list[msgspec.Raw]))


@lru_cache(maxsize=1024)  # an engine's common buffers are in nearly every shader
def _struct(encoded: bytes) -> tuple[str, Struct]:
    buffer = msgspec.json.decode(encoded, type=_Buffer)
    write = structs.of_element if buffer.is_structured else structs.of_constants
    return buffer.name, write(buffer.name, buffer.layout)


def _cpp_names(buffers: Buffers) -> dict[str, str]:
    """`$Globals` loses its sign, unless there is a `Globals` too."""
    plain = {name: name if name.lstrip("$") in buffers else name.lstrip("$") for name in buffers}
    names = _c.identifiers(list(plain.values()), taken=["variants", "dxil", "spirv"])
    return {name: names[plain[name]] for name in buffers}


def _target_scope(by_format: Mapping[str, Variants], names: Mapping[str, str]) -> list[str]:
    if len(by_format) == 1:
        return _scope(*by_format.values(), names=names)
    merged: Variants = {}
    differing = {}
    for variants in by_format.values():
        for key, buffers in variants.items():
            for name, struct in buffers.items():
                if merged.setdefault(key, {}).setdefault(name, struct) != struct:
                    differing[name] = f"using {names[name]} = ::dxbuild::differs_in_spirv<>;"
    agreed = {
        key: {name: struct for name, struct in buffers.items() if name not in differing}
        for key, buffers in merged.items()
    }
    lines = [*differing.values(), *_scope(agreed, names=names)]
    for format, variants in by_format.items():
        lines += [f"namespace {format} {{", *_scope(variants, names=names), "}"]
    return lines


def _scope(variants: Variants, *, names: Mapping[str, str]) -> list[str]:
    """Name the buffers that are alike in all `variants`, and the others in a namespace for each variant."""
    types: dict[str, set[str]] = {}
    for buffers in variants.values():
        for name, struct in buffers.items():
            types.setdefault(name, set()).add(struct.type)
    varying = {name for name, found in types.items() if len(found) > 1}
    lines = [f"using {names[name]} = {min(found)};" for name, found in types.items() if name not in varying]
    if varying:
        spaces = _c.identifiers([key or "base" for key in variants])
        lines.append("namespace variants {")
        for key, buffers in variants.items():
            aliases = (f"using {names[name]} = {buffers[name].type};" for name in buffers if name in varying)
            lines.append(f"namespace {spaces[key or 'base']} {{ {' '.join(aliases)} }}")
        lines.append("}")
    return lines
