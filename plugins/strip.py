"""Remove the parts that a shipped game does not need, and keep them beside the output on request."""

from dataclasses import dataclass, field
from typing import Literal

import dxbuild
from dxbuild.container import Container, edit, sign
from dxbuild.spirv import is_spirv

from . import _paths

Strippable = Literal["debug", "reflection", "root-signature", "private"]
_EXTENSIONS = {"debug": "debug", "reflection": "refl", "root-signature": "rootsig", "private": "priv"}


@dataclass
class Options:
    parts: list[Strippable] = field(default_factory=lambda: ["debug", "reflection"])
    keep: bool = False
    output: str = "{path}"  # of the kept files, without their extensions

    def __post_init__(self) -> None:
        _paths.check("output", self.output)


@dxbuild.hookimpl
def dxbuild_options() -> type:
    return Options


@dxbuild.hookimpl
def dxbuild_runs_for(format: str) -> bool:
    return format == "spirv"


@dxbuild.hookimpl
def dxbuild_transform(data: bytes, step: dxbuild.WorkerStep, options: Options) -> bytes | None:
    """Strip SPIR-V. It has no parts to keep apart, so what is kept is the whole module."""
    if not is_spirv(data):
        return None
    from dxbuild.spirv.edit import STRIPPABLE, strip

    stripped = strip(data, [kind for kind in options.parts if kind in STRIPPABLE])
    if options.keep and stripped != data:
        step.emit_as(f"{options.output}.unstripped.spv", data)
    return stripped


@dxbuild.hookimpl
def dxbuild_container_built(container: Container, step: dxbuild.Step, options: Options) -> None:
    if step.kind == "rootsig":
        return
    for kind in options.parts:
        before = container.copy()
        if (removed := edit.strip(container, [kind])) and options.keep:
            step.emit(f"{step.fill(options.output)}.{_EXTENSIONS[kind]}", _kept(kind, before, removed))


def _kept(kind: Strippable, whole: Container, removed: list[str]) -> bytes:
    """Return the parts in the form that DXC's own tools read."""
    if kind == "private":
        return whole["PRIV"]
    beside = {"debug": ("ILDN", "HASH"), "reflection": ("RDAT",)}.get(kind, ())
    data = Container(part for part in whole.parts if part.name in (*removed, *beside)).to_bytes()
    return sign(data) if kind == "root-signature" else data
