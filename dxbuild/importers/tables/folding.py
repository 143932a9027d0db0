"""Fold items that each stand for one compile into fewer, with permutations, entry lists and both formats.

Every step keeps the compiles and their names exactly. Items that it cannot fold so stay as they are.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from dxbuild.graph.templates import ENDINGS
from dxbuild.importers.draft import Item, Settings, stem_of
from dxbuild.importers.tables.axes import Row, find_axes
from dxbuild.importers.tables.entries import entry_axis
from dxbuild.importers.tables.layers import flag_families
from dxbuild.importers.tables.naming import template_for, text_of, with_field
from dxbuild.project.model import text_of as macro_text

_NAMES = ("output", "variable")


def fold(items: list[Item]) -> list[Item]:
    """The items' `output` and `variable` are templates without fields."""
    items = _fold_alike(items, _but_for_defines, lambda item: _each(item, "defines"), _with_permutations)
    items = _fold_alike(fold_entries(items), _but_for_format, _format, _with_formats)
    return [_with_stem(item) for item in items]


def fold_entries(items: list[Item]) -> list[Item]:
    """Join the entry points of one source whose outputs are named after them."""
    return _fold_alike(items, _but_for_entry, lambda item: _only(item, "entry"), _with_entries)


def gather(
    items: Iterable[Item], alike: Callable[[Item], Any], apart: Callable[[Item], Any]
) -> list[list[Item]]:
    """Group the items for which `alike` is equal, and not None. Within a group, `apart` differs."""
    groups: dict[object, list[Item]] = {}
    seen: Counter[tuple[str, str]] = Counter()
    for index, item in enumerate(items):
        if (shared := alike(item)) is None:
            groups[index] = [item]
            continue
        key = _canonical(shared)
        twin = key, _canonical(apart(item))
        seen[twin] += 1
        groups.setdefault((key, seen[twin]), []).append(item)
    return list(groups.values())


def _canonical(value: Any) -> str:
    """The order of a table's keys, such as that of the defines, means nothing."""
    if isinstance(value, dict):
        return f"{{{sorted((key, _canonical(inner)) for key, inner in value.items())}}}"
    if isinstance(value, tuple):
        return f"({', '.join(map(_canonical, value))})"
    return repr(value)


def _fold_alike(
    items: list[Item],
    alike: Callable[[Item], Any],
    apart: Callable[[Item], Any],
    join: Callable[[list[Item]], Item | None],
) -> list[Item]:
    folded = []
    for group in gather(items, alike, apart):
        joined = join(group) if len(group) > 1 else None
        folded += [joined] if joined else group
    return folded


def _each(item: Item, key: str) -> dict[str, Any]:
    """Return a setting by config."""
    return {config: settings.get(key) for config, settings in item.settings.items()}


def _only(item: Item, key: str) -> Any:
    """Return a setting that is the same in every config, or else None."""
    first, *others = _each(item, key).values()
    return first if all(other == first for other in others) else None


def _changed(item: Item, change: Callable[[Settings], Settings]) -> Item:
    return replace(item, settings={config: own | change(own) for config, own in item.settings.items()})


def _identity(item: Item, *ignored: str) -> tuple[Any, ...]:
    settings = _changed(item, lambda _: dict.fromkeys(ignored)).settings
    return item.source, item.kind, settings, item.keys, item.headers


def _but_for_defines(item: Item) -> Any:
    has_one_name = _only(item, "output") and (not item.headers or _only(item, "variable"))
    return _identity(item, "defines", *_NAMES) if has_one_name else None


def _with_permutations(items: list[Item]) -> Item | None:
    first = items[0]
    macros = {macro: None for item in items for own in _each(item, "defines").values() for macro in own}
    varied = [
        macro for macro in macros if any(_define(item, macro) != _define(first, macro) for item in items)
    ]
    rows: list[Row] = []
    for item in items:
        values = {macro: set(_define(item, macro)) for macro in varied}
        if any(len(own) > 1 for own in values.values()):
            return None  # an axis is the same in every config
        rows.append({macro: own.pop() for macro, own in values.items()})
    axes = find_axes(rows, [text_of(_only(item, "output")) for item in items])
    names = {"output": axes.output}
    if first.headers:
        variable = template_for([text_of(_only(item, "variable")) for item in items], axes.fields)
        if variable is None:
            return None
        names["variable"] = variable

    def shared(settings: Settings) -> Settings:
        defines = {macro: value for macro, value in settings["defines"].items() if macro not in varied}
        return {"defines": defines, **names}

    return replace(_changed(first, shared), keys=first.keys | axes.keys)


def _define(item: Item, macro: str) -> list[str | None]:
    """Return a macro's text in each config."""
    return [macro_text(settings["defines"].get(macro, False)) for settings in item.settings.values()]


def _with_entry_field(item: Item) -> Item:
    def names(settings: Settings) -> Settings:
        present = [key for key in _NAMES if key in settings]
        return {key: with_field(settings[key], "entry", settings["entry"], last=True) for key in present}

    return _changed(item, names)


def _but_for_entry(item: Item) -> Any:
    is_library = any(profile.startswith("lib_") for profile in _each(item, "profile").values())
    if item.kind != "shader" or is_library or not _only(item, "entry"):
        return None
    general = _with_entry_field(item)
    for output in _each(general, "output").values():
        # An entry list would add to {variant}.
        if "{entry}" not in (output or "") or "{variant}" in output:
            return None
    return _identity(general, "entry", "profile")


def _with_entries(items: list[Item]) -> Item | None:
    general, settings, axes = _with_entry_field(items[0]), {}, []
    for config, own in general.settings.items():
        shared, axis = entry_axis({_only(item, "entry"): item.settings[config]["profile"] for item in items})
        settings[config] = own | shared
        axes.append(axis)
    if any(axis != axes[0] for axis in axes):
        return None
    return replace(general, settings=settings, keys=general.keys | {"entry": axes[0]})


def _format(item: Item) -> str:
    return "spirv" if any(_each(item, "formats").values()) else "dxil"


def _with_format_fields(item: Item) -> Item:
    format = _format(item)

    def general(template: str) -> str:
        return with_field(re.sub(f"{re.escape(ENDINGS[format])}$", "{ext}", template), "format", format)

    return _changed(item, lambda settings: {key: general(settings[key]) for key in _NAMES if key in settings})


def _but_for_format(item: Item) -> Any:
    if item.kind != "shader" or _only(item, "formats") is None:
        return None
    return _identity(_with_format_fields(item), "formats", "flags", "defines")


def _with_formats(items: list[Item]) -> Item:
    by_format = {_format(item): item for item in items}
    general = _with_format_fields(by_format["dxil"])
    settings = {
        config: own | _for_both(own, by_format["spirv"].settings[config])
        for config, own in general.settings.items()
    }
    return replace(general, settings=settings)


def _for_both(dxil: Settings, spirv: Settings) -> Settings:
    """Return the settings that the formats share, with the rest as each one's own flags."""
    families = {"dxil": flag_families(dxil["flags"]), "spirv": flag_families(spirv["flags"])}
    shared = {name: words for name, words in families["dxil"].items() if families["spirv"].get(name) == words}
    defines = {
        macro: value for macro, value in dxil["defines"].items() if spirv["defines"].get(macro) == value
    }
    settings = {
        "formats": ["dxil", "spirv"],
        "defines": defines,
        "flags": [word for words in shared.values() for word in words],
    }
    for format, own in (("dxil", dxil), ("spirv", spirv)):
        flags = [word for name, words in families[format].items() if name not in shared for word in words]
        flags += [f"-D{macro}={value}" for macro, value in own["defines"].items() if macro not in defines]
        settings[f"{format}_flags"] = flags
    return settings


def _with_stem(item: Item) -> Item:
    """With {stem} in their names, the items of several sources can share a table."""

    def names(settings: Settings) -> Settings:
        return {
            key: with_field(settings[key], "stem", stem_of(item.source)) for key in _NAMES if key in settings
        }

    return _changed(item, names)
