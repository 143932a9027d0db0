"""Write each shader's reflection as JSON, and each target's buffers as C++ structs."""

import posixpath
from dataclasses import dataclass

import msgspec

import dxbuild

from . import _c, _final, _paths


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
def dxbuild_runs_for(kind: str) -> bool:
    return kind != "rootsig"


@dxbuild.hookimpl
def dxbuild_inspect(data: bytes, step: dxbuild.WorkerStep, options: Options) -> None:
    from dxbuild.spirv.model import SpirvReflection

    from ._cpp import buffers

    if not _final.is_readable(data, step):
        return
    reflection = _final.reflect(data, step.compiled)
    if reflection.missing:
        remedy = "if it is built with -Qstrip_reflect, use [plugin.strip] instead"
        step.warn(
            f"'{step.target}' lacks {', '.join(reflection.missing)}",
            remedy=remedy if step.format == "dxil" else None,
        )
    if options.output:
        template = _paths.for_format(options.output, step.format, options.output)
        step.emit_as(template, msgspec.json.format(msgspec.json.encode(reflection)) + b"\n")
    if options.structs:
        bindings = reflection.bindings
        if isinstance(reflection, SpirvReflection):
            bindings += reflection.push_constants + reflection.shader_records
        step.note(buffers.note_of(bindings))


@dxbuild.hookimpl
def dxbuild_collect_target(build: dxbuild.Build, options: Options) -> None:
    from ._cpp import buffers

    if shaders := [shader for shader in build.shaders if shader.note]:
        path = shaders[0].fill(options.structs)
        # Targets share their structs' headers, so those lie in the deepest folder that all targets share.
        folder = posixpath.dirname(options.structs.replace("\\", "/").partition("{")[0])
        namespaces = [*options.namespace.split("::"), _c.target_names(build.targets)[shaders[0].target]]
        buffers.emit(build, shaders, path, folder, namespaces)
