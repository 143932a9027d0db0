"""The common edits to a container. Each changes it in place; `to_bytes` then has no digest."""

from collections.abc import Iterable

from dxbuild.container.envelope import MAGIC, Container
from dxbuild.container.parts import debug_name as ildn
from dxbuild.container.parts import program
from dxbuild.container.parts import root_signature as rts0
from dxbuild.container.parts import shader_hash as hash_part
from dxbuild.container.parts.fields import NULL
from dxbuild.container.root_check import forbidden_heaps, register_text, unmet
from dxbuild.container.typed import decode_part
from dxbuild.errors import ContainerError, did_you_mean

# ILDN and HASH stay, as with -Qstrip_debug: they are how a debugger finds the PDB.
STRIPPABLE = {
    "debug": ("ILDB", "SRCI", "PDBI", "SDBG", "SPDB"),
    "reflection": ("STAT", "RDEF"),
    "root-signature": ("RTS0",),
    "private": ("PRIV",),
}


def strip(container: Container, kinds: Iterable[str]) -> list[str]:
    """Remove the parts of each of `kinds`, which are keys of `STRIPPABLE`. Return the names removed."""
    names: list[str] = []
    for kind in kinds:
        parts = STRIPPABLE.get(kind.replace("_", "-").replace(" ", "-"))
        if parts is None:
            remedy = did_you_mean(kind, list(STRIPPABLE)) or f"use one of {', '.join(STRIPPABLE)}"
            raise ContainerError(f"'{kind}' cannot be stripped", remedy=remedy)
        names += parts
    removed = [name for name in container if name in names]
    for name in removed:
        del container[name]
    return removed


def attach_root_signature(container: Container, root_signature: bytes | Container) -> None:
    """Add or replace the root signature, if it serves every binding of the shader.

    `root_signature` is a container that holds one, or the bare RTS0 part.
    """
    root_signature = root_signature_part(root_signature)
    if "PSV0" not in container:
        raise ContainerError(
            "only a DXIL shader can carry a root signature, and this is not one",
            remedy="in a library, declare a GlobalRootSignature or LocalRootSignature subobject",
        )
    if problems := root_signature_problems(container, root_signature):
        raise ContainerError(
            "the root signature does not fit the shader: " + "; ".join(problems),
            remedy="add what is missing to the root signature, or change the shader",
        )
    container["RTS0"] = root_signature


def root_signature_part(source: bytes | Container) -> bytes:
    """Return the RTS0 part of a container, or `source` itself if it is that part."""
    if isinstance(source, bytes) and source[1:4] == bytes(3):
        return source
    if not isinstance(source, Container) and source.startswith(MAGIC):
        source = Container.parse(source)
    if not isinstance(source, Container) or "RTS0" not in source:
        raise ContainerError(
            "there is no compiled root signature in it",
            remedy="compile one with `dxc -T rootsig_1_1`, or as a [rootsig.NAME] target",
        )
    return source["RTS0"]


def root_signature_problems(container: Container, root_signature: bytes) -> list[str]:
    """Say in HLSL's terms what the RTS0 part `root_signature` lacks for the shader in `container`."""
    root = rts0.decode_shared(bytes(root_signature))
    problems = list(forbidden_heaps(root, decode_part(container, "SFI0") if "SFI0" in container else ()))
    for resource, reason in unmet(root, decode_part(container, "PSV0")):
        if resource:
            count = None if resource.upper_bound == NULL else resource.upper_bound - resource.lower_bound + 1
            registers = register_text(resource.register_class, resource.space, resource.lower_bound, count)
            reason = f"{registers} {reason}"
        problems.append(reason)
    return problems


def shader_hash(container: Container) -> bytes:
    """Return the 16 bytes by which PIX knows the shader: HASH's, or else what DXC would put there."""
    if "HASH" in container:
        return hash_part.decode(container["HASH"]).digest
    return bitcode_hash(container).digest


def bitcode_hash(container: Container) -> hash_part.ShaderHash:
    if "DXIL" not in container:
        raise ContainerError(
            "the container has no DXIL part to hash", remedy="give a compiled shader or library"
        )
    return hash_part.of_bitcode(program.decode(container["DXIL"]).bitcode)


def insert_hash(container: Container) -> None:
    """Add the HASH part, or bring it up to date. One made with -Zss cannot be recomputed, and is kept."""
    if "HASH" not in container or not hash_part.decode(container["HASH"]).includes_source:
        container["HASH"] = hash_part.encode(bitcode_hash(container))


def debug_name(container: Container) -> str | None:
    """Return the name of the shader's PDB, if it has one."""
    return ildn.decode(container["ILDN"]).name if "ILDN" in container else None
