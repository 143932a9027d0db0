"""Check a plugin's table in the manifest against the dataclass that the plugin declares."""

import dataclasses
import typing
from types import UnionType
from typing import Any

from dxbuild.errors import DxbuildError
from dxbuild.project.locations import Location
from dxbuild.project.manifest import convert
from dxbuild.project.model import PluginSettings
from dxbuild.project.schema import PluginTable


def checked_options(declared: Any, settings: PluginSettings) -> Any:
    if not (isinstance(declared, type) and dataclasses.is_dataclass(declared)):
        raise DxbuildError("dxbuild_options did not return a dataclass", remedy="return the class itself")
    for field in dataclasses.fields(declared):
        if field.name in PluginTable.__struct_fields__:
            raise DxbuildError(f"the option '{field.name}' is one of dxbuild's own keys", remedy="rename it")
    return _checked(settings.options, declared, settings.place, f"plugin '{settings.name}'")


def _checked(value: Any, kind: Any, place: Location, owner: str) -> Any:
    """msgspec would pass over a dataclass's unknown keys, so those are converted here, at any depth."""
    if not _has_dataclass(kind):
        return convert(value, kind, place)
    kind = _choice_for(value, kind)
    origin, inner = typing.get_origin(kind), typing.get_args(kind)
    if origin is list and isinstance(value, list):
        return [_checked(item, inner[0], place, owner) for item in value]
    if origin is dict and isinstance(value, dict):
        return {key: _checked(item, inner[1], place.at(key), owner) for key, item in value.items()}
    if not (isinstance(value, dict) and isinstance(kind, type) and dataclasses.is_dataclass(kind)):
        return convert(value, kind, place)
    hints = typing.get_type_hints(kind, include_extras=True)
    fields = {field.name: field for field in dataclasses.fields(kind) if field.init}
    for key in value:
        if key not in fields:
            raise place.unknown("option", key, list(fields), f" of {owner}")
    for key, field in fields.items():
        if key not in value and field.default is field.default_factory is dataclasses.MISSING:
            raise place.error(f"{owner} needs the option '{key}'", f"add a line `{key} = ...`")
    return kind(**{key: _checked(item, hints[key], place.at(key), owner) for key, item in value.items()})


def _has_dataclass(kind: Any) -> bool:
    return dataclasses.is_dataclass(kind) or any(map(_has_dataclass, typing.get_args(kind)))


def _choice_for(value: Any, kind: Any) -> Any:
    """Return the choice of a union that takes a table or a list to a dataclass, or else `kind` itself."""
    if typing.get_origin(kind) in (UnionType, typing.Union):
        for choice in filter(_has_dataclass, typing.get_args(kind)):
            written_as = dict if dataclasses.is_dataclass(choice) else typing.get_origin(choice)
            if type(value) is written_as:
                return choice
    return kind
