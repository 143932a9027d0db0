"""Give a container that was assembled from an edited module the other parts of its original.

DXC's assembler derives the signatures, PSV0, RDAT and the hash from the module. The root signature,
subobjects, names, buffer layouts and private data are not in a module, so it cannot make those.
"""

import base64
import binascii
import re

from msgspec.structs import replace

from dxbuild.container.edit import root_signature_problems
from dxbuild.container.envelope import Container
from dxbuild.container.parts import runtime_data
from dxbuild.container.reflection import Binding, Layout, reflect
from dxbuild.container.typed import is_known
from dxbuild.errors import ContainerError

_FROM_THE_MODULE = ("SFI0", "ISG1", "OSG1", "PSG1", "PSV0", "RDAT", "HASH", "ILDB", "STAT", "DXIL")
_STRIPPABLE = ("HASH", "ILDB", "ILDN", "STAT", "VERS")
_PREFIX = "; dxbuild-original "
_COMMENT_LINE = re.compile(b"^" + _PREFIX.encode() + rb"(\S*)", re.M)


def as_comment(original: bytes) -> str:
    """Return the lines that end a listing, from which `original_in` reads the container back."""
    lines = [_PREFIX + line for line in base64.encodebytes(original).decode().splitlines()]
    heading = "; The original container. `dxbuild container assemble` takes from it what a module lacks."
    return "\n".join(["", heading, *lines, ""])


def original_in(listing: bytes) -> Container | None:
    if not (lines := _COMMENT_LINE.findall(listing)):
        return None
    try:
        return Container.parse(base64.b64decode(b"".join(lines), validate=True))
    except (binascii.Error, ContainerError):
        raise ContainerError(
            "the copy of the original container at its end is damaged",
            remedy="use --parts-from ORIGINAL, or remove the dxbuild-original lines",
        ) from None


def carry_over(assembled: Container, original: Container) -> tuple[Container, list[str]]:
    """Return the original with the parts of the new program, and warnings about what no longer fits it."""
    if "DXIL" not in original and "ILDB" not in original:
        raise ContainerError("the original has no program", remedy="give the shader that was disassembled")
    result, warnings = original.copy(), []
    for name in _FROM_THE_MODULE:
        if name not in assembled:
            result.pop(name, None)
    for name, data in assembled.parts:
        was_stripped = name in _STRIPPABLE and name not in original
        if not was_stripped and (name in _FROM_THE_MODULE or name not in original):
            result[name] = data

    if assembled["DXIL"] == original.get("DXIL"):
        for name in ("HASH", "ILDB", "STAT"):
            if name in original:
                result[name] = original[name]
    elif "ILDB" not in result:  # a module with debug information has its own names and layouts
        if "ILDB" in original:
            warnings.append("the debug information is left out, since it describes the old program")
        if "STAT" in original and _describes(original["STAT"], assembled):
            result["STAT"] = original["STAT"]
        elif "STAT" in original:
            warnings.append(
                "names and buffer layouts are left out, since the resources or entry points changed"
            )

    if "RDAT" in result and "RDAT" in original and is_known(original, "RDAT", original["RDAT"]):
        result["RDAT"] = _with_subobjects(result["RDAT"], original["RDAT"])
    if "RTS0" in result and "PSV0" in result and is_known(result, "RTS0", result["RTS0"]):
        for problem in root_signature_problems(result, result["RTS0"]):
            warnings.append(f"the root signature no longer fits: {problem}")
    return result, warnings


def _describes(reflection: bytes, assembled: Container) -> bool:
    """Whether the STAT part `reflection` has the resources and entry points of the new program."""
    if not any(reflection):
        return False
    old = assembled.copy()
    old["STAT"] = reflection
    return _outline(old) == _outline(assembled)


def _outline(container: Container) -> object:
    """Return what reflection says without STAT's names and layouts."""
    reflected = reflect(container)
    bindings = [_without_names(binding) for binding in reflected.bindings]
    functions = [
        replace(function, inputs=(), outputs=(), patch_constants=()) for function in reflected.functions
    ]
    return reflected.entry, reflected.thread_group_size, bindings, functions


def _without_names(binding: Binding) -> Binding:
    if binding.layout is None or binding.kind == "TBuffer":  # whose size follows from its members
        return replace(binding, name=None, layout=None)
    return replace(binding, name=None, layout=Layout(binding.layout.size, None))


def _with_subobjects(new: bytes, old: bytes) -> bytes:
    subobjects = runtime_data.decode(old).subobjects
    runtime = runtime_data.decode(new)
    if not subobjects or runtime.subobjects:
        return new
    runtime.subobjects = subobjects
    return runtime_data.encode(runtime)
