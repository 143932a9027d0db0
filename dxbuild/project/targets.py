"""Make the targets of one manifest table: inherit settings, expand sources and check values."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from typing import Protocol

from msgspec.structs import replace

from dxbuild.errors import DxbuildError, did_you_mean
from dxbuild.files import names
from dxbuild.project import schema
from dxbuild.project.defaults import LIBRARY_FLAGS, LIBRARY_PROFILE
from dxbuild.project.flags import check_flags
from dxbuild.project.locations import Location
from dxbuild.project.model import Kind, Target, Text

Layer = tuple[schema.Settings, Location]

_PROFILES = {
    "shader": (r"(vs|ps|cs|gs|hs|ds|ms|as)_6_\d+|lib_6_(\d+|x)", "ps_6_6"),
    "link": (r"(vs|ps|cs|gs|hs|ds|ms|as)_6_\d+|lib_6_(\d+|x)", "ps_6_6"),
    "library": (r"lib_6_(\d+|x)", LIBRARY_PROFILE),
    "rootsig": (r"rootsig_1_\d", "rootsig_1_1"),
}
_MACRO = re.compile(r"[A-Za-z_]\w*(\([\w, .]*\))?", re.A)


class Tree(Protocol):
    """The files of a project. Names are relative to it or absolute, with forward slashes."""

    def spelling(self, name: str) -> str | None:
        """Return the name that the file has on disk, or None if there is no such file."""

    def glob(self, pattern: str) -> list[str]: ...


def make_targets(
    kind: Kind, name: str, table: schema.TargetTable, layers: list[Layer], place: Location, tree: Tree
) -> Iterator[Target]:
    """`layers` holds all the settings that apply, `table` among them, weakest first."""
    target = _with_settings(Target(name=name, group=name, kind=kind, profile="", place=place), layers)
    axes = _axes(table.permutations, place.at("permutations"))
    target = replace(
        target,
        axes=axes,
        defines={macro: text for macro, text in target.defines.items() if macro not in axes},
        exclude=tuple({axis: _texts(values) for axis, values in rule.items()} for rule in table.exclude),
        rootsig=getattr(table, "rootsig", None),
        exports=_exports(getattr(table, "exports", None)),
    )
    if target.rootsig and target.profile.startswith("lib_"):
        raise place.at("rootsig").error(
            "a library cannot carry a root signature", "declare a subobject in it"
        )
    if kind == "rootsig" and "spirv" in table.formats:
        raise place.at("formats").error("a rootsig target applies to DXIL alone", "use a [shader] for SPIR-V")
    if kind == "link" and "spirv" in target.flags and target.method == "linker":
        raise place.at("formats").error("DXC's linker makes DXIL alone", 'set method = "auto" or "source"')
    if isinstance(table, schema.LinkTable):
        if not table.libraries:
            raise place.at("libraries").error(f"link '{name}' has no libraries", "name at least one")
        yield replace(
            target, libraries=tuple(table.libraries), imports=tuple(table.imports), link_map=table.map
        )
    elif isinstance(table, schema.SourceTable):
        if isinstance(table, schema.RootSignatureTable):
            target = replace(target, entry=table.define)
        target = replace(target, libraries=tuple(getattr(table, "deps", ())))
        for suffix, source in _sources(table, place.at("source"), tree):
            yield _for_source(replace(target, name=name + suffix, source=source))


def _for_source(target: Target) -> Target:
    if not target.prebuilt:
        return target
    if target.axes or target.exports is not None:
        raise target.place.error(
            f"library '{target.name}' is prebuilt, so it cannot have permutations or exports",
            "set them on the link that uses it",
        )
    return replace(target, flags={"dxil": ()})


def _with_settings(target: Target, layers: list[Layer]) -> Target:
    def last(key: str) -> str | None:
        return next((value for layer, _ in reversed(layers) if (value := getattr(layer, key))), None)

    defines: dict[str, Text] = {}
    for layer, place in layers:
        for macro, value in layer.defines.items():
            _check_macro(macro, place.at("defines"))
            defines[macro] = _text(value)
    # A library that calls into another cannot be SPIR-V, and an inherited format could not be taken away.
    inherits = target.kind == "shader"
    formats = [
        f for layer, place in layers if inherits or place.keys[0] == target.kind for f in layer.formats
    ]
    if not formats or target.kind == "rootsig":
        formats = ["dxil"]
    profile = _profile(target, layers)
    return replace(
        target,
        profile=profile,
        entry="" if profile.startswith("lib_") else last("entry") or "main",
        include=tuple(dict.fromkeys(names.tidy(folder) for layer, _ in layers for folder in layer.include)),
        defines={macro: text for macro, text in defines.items() if text is not None},
        flags={format: _flags(target.kind, format, layers) for format in formats},
        output=(last("output") or target.output).replace("\\", "/"),
        variable=last("variable"),
        method=last("method") or target.method,
        slicing=next((layer.slicing for layer, _ in reversed(layers) if layer.slicing is not None), True),
    )


def _profile(target: Target, layers: list[Layer]) -> str:
    pattern, example = _PROFILES[target.kind]
    for layer, place in reversed(layers):
        if layer.profile and re.fullmatch(pattern, layer.profile.lower()):
            return layer.profile.lower()
        # A profile in [defaults] or a config is for the kinds of target that it fits.
        if layer.profile and (place.keys[0] == target.kind or target.kind in ("shader", "link")):
            old = re.fullmatch(r"\w+_[2-5]_\w+", layer.profile)
            raise place.at("profile").error(
                f"'{layer.profile}' is not a profile for a {target.kind} target",
                f"{'DXC compiles shader model 6 and later: ' if old else ''}use one such as {example}",
            )
    if target.kind in ("library", "rootsig"):
        return example
    raise target.place.error(f"{target.kind} '{target.name}' has no profile", f'add profile = "{example}"')


def _flags(kind: Kind, format: str, layers: list[Layer]) -> tuple[str, ...]:
    flags: list[str] = ["-spirv"] if format == "spirv" else []
    for layer, place in layers:
        for key in ("flags", f"{format}_flags"):
            flags += check_flags(getattr(layer, key), place.at(key))
    if format == "spirv":
        shifts = {register: shift for layer, _ in layers for register, shift in layer.register_shifts.items()}
        for register, shift in shifts.items():
            flags += [f"-fvk-{register}-shift", str(shift), "all"]
    elif kind == "library":
        flags = [*LIBRARY_FLAGS, *flags]
    elif kind == "rootsig":
        flags = [flag for flag in flags if flag != "-enable-16bit-types"]  # DXC rejects it there
    return tuple(flags)


def _text(value: schema.Value) -> Text:
    return None if value is False else "1" if value is True else str(value)


def _texts(values: schema.Value | list[schema.Value]) -> tuple[Text, ...]:
    return tuple(map(_text, values if isinstance(values, list) else [values]))


def _check_macro(macro: str, place: Location) -> None:
    if not _MACRO.fullmatch(macro):
        raise place.at(macro).error(f"'{macro}' cannot name a macro", "use letters, digits and underscores")


def _axes(permutations: Mapping[str, list[schema.Value]], place: Location) -> dict[str, tuple[Text, ...]]:
    axes = {axis: _texts(values) for axis, values in permutations.items()}
    for axis, values in axes.items():
        _check_macro(axis, place)
        if not values or len(set(values)) < len(values):
            fault = "has a value twice" if values else "has no values"
            raise place.at(axis).error(f"the axis '{axis}' {fault}", "list each value once")
    return axes


def _exports(written: list[str] | dict[str, str] | str | None) -> tuple[tuple[str, str], ...] | None:
    if isinstance(written, str):
        return (("", "[shader]"),)
    if isinstance(written, list):
        return tuple(("", name) for name in written)
    return None if written is None else tuple(written.items())


def _sources(table: schema.SourceTable, place: Location, tree: Tree) -> Iterator[tuple[str, str]]:
    """Yield each source file with what it adds to the table's name."""
    ignored = [names.glob_pattern(names.tidy(pattern)) for pattern in table.ignore]
    seen = set()
    for pattern in map(names.tidy, [table.source] if isinstance(table.source, str) else table.source):
        parts = pattern.split("/")
        fixed = next((index for index, part in enumerate(parts) if names.is_glob(part)), None)
        if fixed is None:
            found = [_existing(pattern, place, tree)]
        elif not (found := tree.glob(pattern)):
            raise place.at(pattern).error(f"no file matches '{pattern}'", "paths start at the manifest")
        for source in found:
            if source not in seen and not any(rule.fullmatch(source) for rule in ignored):
                seen.add(source)
                stem = posixpath.splitext("/".join(source.split("/")[-1 if fixed is None else fixed :]))[0]
                yield "" if fixed is None and isinstance(table.source, str) else f"/{stem}", source


def _existing(name: str, place: Location, tree: Tree) -> str:
    try:
        found = tree.spelling(name)
    except DxbuildError as error:
        raise place.error(error.message, error.remedy) from None
    if found is None:
        near = did_you_mean(name, tree.glob(posixpath.join(posixpath.dirname(name), "*")))
        raise place.at(name).error(f"there is no file '{name}'", near or "paths start at the manifest")
    return found
