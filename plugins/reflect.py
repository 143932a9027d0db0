"""Write each shader's reflection as JSON, and each target's constant buffers as C++ structs."""

import base64
import zlib
from dataclasses import dataclass
from functools import lru_cache

import msgspec

import dxbuild
from dxbuild.container import Container

from . import _c, _paths


@dataclass
class Options:
    output: str = "{path}.json"  # "" for none
    structs: str = "{target}.buffers.h"  # "" for none
    namespace: str = "shaders"

    def __post_init__(self) -> None:
        _paths.check("output", self.output)
        _paths.check("structs", self.structs, _paths.TARGET_FIELDS)
        if any(_c.identifier(word) != word for word in self.namespace.split("::")):
            raise dxbuild.DxbuildError(
                f"'{self.namespace}' cannot be a C++ namespace", remedy="use game::gpu"
            )


@dxbuild.hookimpl
def dxbuild_options() -> type:
    return Options


@dxbuild.hookimpl
def dxbuild_output_ready(data: bytes, step: dxbuild.Step, options: Options) -> None:
    if step.format != "dxil" or step.kind == "rootsig":
        return
    text, note, missing = _describe(data, step.compiled)
    if missing:
        step.warn(
            f"'{step.target}' lacks {', '.join(missing)}",
            remedy="if it is built with -Qstrip_reflect, use [plugin.strip] instead",
        )
    if options.output:
        step.emit(_paths.fill(options.output, step), text)
    if options.structs:
        step.note(note)


@dxbuild.hookimpl
def dxbuild_collect_target(build: dxbuild.Build, options: Options) -> None:
    shaders = [shader for shader in build.shaders if shader.note]
    if not shaders:
        return
    path = _paths.fill(options.structs, shaders[0])
    namespaces = [*options.namespace.split("::"), _c.target_names(build.targets)[shaders[0].target]]
    lines = [
        _c.source("dxbuild_buffers.h"),
        "#pragma pack(push, 1)",
        " ".join(f"namespace {each} {{" for each in namespaces),
        *_declarations(shaders),
        "}" * len(namespaces),
        "#pragma pack(pop)",
    ]
    build.emit(path, _c.header(path, lines))


@lru_cache(maxsize=256)  # reflecting is slow, and many variants are equal
def _describe(data: bytes, compiled: bytes) -> tuple[bytes, str, tuple[str, ...]]:
    """Return the JSON, the note with the constant buffers' layouts, and what the container lacks."""
    from dxbuild.container.reflection import reflect

    final, original = Container.parse(data), Container.parse(compiled)
    # Whatever a plugin has stripped is taken from DXC's own bytes, unless the program has changed too.
    if final["DXIL"] == original["DXIL"]:
        for name in ("STAT", "ILDB"):
            if name in original:
                final.setdefault(name, original[name])
    reflection = reflect(final)
    text = msgspec.json.format(msgspec.json.encode(reflection)) + b"\n"
    layouts = {}
    for each in reflection.bindings:
        if each.kind == "CBuffer" and each.name and each.layout and each.layout.members:
            layouts[each.name] = each.layout
            for member in each.layout.members:
                member.used = None  # variants that read other members still have the same layout
    # Every variant's note is loaded by every build that has work to do.
    return text, base64.b64encode(zlib.compress(msgspec.json.encode(layouts))).decode(), reflection.missing


def _declarations(shaders: list[dxbuild.BuiltShader]) -> list[str]:
    """A buffer that differs between variants has no plain name, so that no code takes the wrong one."""
    from dxbuild.container.reflection import Layout

    from . import _structs

    layouts: dict[str, list[Layout]] = {}
    numbers: dict[str, dict[str, int]] = {}  # for each distinct note, which layout each buffer has
    for note in dict.fromkeys(shader.note for shader in shaders):
        numbers[note] = {}
        decoded = msgspec.json.decode(zlib.decompress(base64.b64decode(note)), type=dict[str, Layout])
        for buffer, layout in decoded.items():
            if layout not in (known := layouts.setdefault(buffer, [])):
                known.append(layout)
            numbers[note][buffer] = known.index(layout)
    plain = {
        buffer: buffer.lstrip("$") if buffer.lstrip("$") not in layouts else buffer for buffer in layouts
    }
    names = _c.identifiers(list(plain.values()), taken=["layouts", "variants", "matches", "Mine"])
    lines = []
    for buffer, known in layouts.items():
        for number, layout in enumerate(known):
            declared = _structs.declare(names[plain[buffer]], buffer, layout)
            nested = [f"namespace layouts {{ namespace n{number} {{", *declared, "}}"]
            lines += ["", *(nested if len(known) > 1 else declared)]
    if varying := {buffer: names[plain[buffer]] for buffer, known in layouts.items() if len(known) > 1}:
        keys = [_c.variant_key(shader.variant) or "base" for shader in shaders]
        spaces = _c.identifiers(keys)
        lines += ["", "namespace variants {"]
        for shader, key in zip(shaders, keys, strict=True):
            own = [(varying[buffer], n) for buffer, n in numbers[shader.note].items() if buffer in varying]
            aliases = " ".join(f"using layouts::n{number}::{name};" for name, number in own)
            lines.append(f"namespace {spaces[key]} {{ {aliases} }}")
        lines.append("}")
    return lines
