"""Read a compiled library: its code through llvmlite, and its metadata through the container's reader."""

import functools
from typing import Any

from msgspec.structs import replace

from dxbuild.container import Container, DigestState, digest_state
from dxbuild.container.parts import compiler_version, runtime_data
from dxbuild.container.parts.fields import NULL
from dxbuild.container.reflection.metadata import Module, read_module
from dxbuild.errors import ContainerError, damaged
from dxbuild.ir.read import read_symbols
from dxbuild.link.model.hlsl_text import read_shapes
from dxbuild.link.model.library import (
    FLAGS_TAG,
    ROOT_SIGNATURE_TAG,
    STAGE_TAG,
    Entry,
    ParsedLibrary,
    Payload,
    Resource,
)
from dxbuild.link.model.profiles import STAGES

_HULL_STATE_TAG = 3  # its list starts with the patch constant function


@functools.lru_cache(maxsize=16)
def read_library(data: bytes) -> ParsedLibrary:
    container = Container.parse(data)
    if digest_state(data) is DigestState.WRONG:
        raise damaged("its digest does not match its content")
    if "RDAT" not in container or "DXIL" not in container:
        raise ContainerError("it is not a library", remedy="compile it with a profile such as lib_6_6")
    try:
        return _library(container, data)
    except (RecursionError, LookupError, TypeError, ValueError, AttributeError):
        raise damaged("its metadata is not DXIL's") from None


def _library(container: Container, data: bytes) -> ParsedLibrary:
    code = described = read_module(container["DXIL"], "DXIL", exactly=True)
    if "STAT" in container:
        described = read_module(container["STAT"], "STAT", exactly=True)
    properties, full_properties = _properties(code), _properties(described)
    symbols = read_symbols(data)
    patch_functions = {
        name: tags[_HULL_STATE_TAG][0].symbol for name, tags in properties.items() if _HULL_STATE_TAG in tags
    }
    for name, patch_function in patch_functions.items():
        hull = symbols.functions[name]
        symbols.functions[name] = replace(hull, calls=(patch_function, *hull.calls))
    resources = {resource.symbol: resource for resource in _resources(code)}
    return ParsedLibrary(
        compiler=_compiler(container),
        minor=code.named["dx.shaderModel"][0][2],
        flag_bits=properties[""].get(FLAGS_TAG, 0),
        symbols=symbols,
        entries={
            name: Entry(
                STAGES[tags[STAGE_TAG]],
                full_properties[name].get(ROOT_SIGNATURE_TAG, [b""])[0],
                ROOT_SIGNATURE_TAG in tags,
            )
            for name, tags in properties.items()
            if name
        },
        patch_functions=frozenset(patch_functions.values()),
        resources=resources,
        payloads=tuple(
            Payload(struct.name, tuple(map(tuple, members)))
            for node in code.named.get("dx.dxrPayloadAnnotations", ())
            for struct, members in zip(node[1::2], node[2::2], strict=True)
        ),
        shapes=read_shapes(
            container, code, described, resources.values(), [*symbols.functions, *symbols.imports]
        ),
        subobjects=runtime_data.decode(container["RDAT"]).subobjects,
        has_statistics="STAT" in container,
    )


def _compiler(container: Container) -> str:
    if "VERS" not in container:
        return ""
    version = compiler_version.decode(container["VERS"])
    details = filter(None, (version.custom_version_string, version.commit_sha))
    return f"DXC {version.major}.{version.minor}.{version.commit_count} ({', '.join(details)})"


def _properties(module: Module) -> dict[str, dict[int, Any]]:
    """Return each entry point's properties. The library's own go by the name ""."""
    records = module.named["dx.entryPoints"]
    return {record[0].symbol if record[0] else "": module.tags(record[4]) for record in records}


def _resources(module: Module) -> list[Resource]:
    return [
        Resource(
            variable.symbol or name,
            name,
            letter,
            0 if space == NULL else space,
            None if first == NULL else first,
            None if size == NULL else size,
        )
        for classes in module.named.get("dx.resources", ())
        for letter, records in zip("tubs", classes, strict=True)
        for _, variable, name, space, first, size, *_ in records or ()
    ]
