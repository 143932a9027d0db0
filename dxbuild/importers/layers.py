"""Share out each table's settings among [defaults], the configs and the table, so that each is said once."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

# A setting in pieces, each of which can stand in a layer of its own: (key, part) -> value.
Pieces = dict[tuple[str, str], Any]
Settings = dict[str, Any]

_SCALARS = {"profile": None, "entry": "main", "output": "{name}{variant}{ext}", "variable": None}
# The debug config's built-in -Od overrides the defaults and the table, so this must stand in a later layer.
_LATE = "-O in debug"


class Layers(NamedTuple):
    defaults: Settings
    configs: dict[str, Settings]
    tables: list[tuple[Settings, dict[str, Settings]]]  # each table's own, and its own for each config


def share_out(tables: list[dict[str, Settings]], configs: list[str]) -> Layers:
    """`tables` has the full settings of each table, by config."""
    cells = [{config: _pieces(settings, config) for config, settings in table.items()} for table in tables]
    every = [cell for table in cells for cell in table.values()]
    defaults = _early(_shared(every, {})) | _usual(every, {}, len(every) / 2) if len(tables) > 1 else {}
    by_config = {}
    for config in configs if len(configs) > 1 else ():
        having = [table for table in cells if config in table]
        shared = _shared([table[config] for table in having], defaults)
        # What a table has in all configs is not the config's.
        by_config[config] = {
            key: value
            for key, value in shared.items()
            if any(cell.get(key) != value for table in having for cell in table.values())
        }
    layered = []
    for table in cells:
        taken = {key for config in table for key in by_config.get(config, ()) if key[0] not in _SCALARS}
        own = _early({k: value for k, value in _shared(table.values(), defaults).items() if k not in taken})
        own |= _usual(list(table.values()), defaults, 0)
        rest = {c: _shared([cell], defaults | own | by_config.get(c, {})) for c, cell in table.items()}
        layered.append((_whole(own), {config: _whole(left) for config, left in rest.items() if left}))
    return Layers(_whole(defaults), {config: _whole(own) for config, own in by_config.items()}, layered)


def _shared(cells: Iterable[Pieces], inherited: Pieces) -> Pieces:
    first, *others = list(cells) or [{}]
    return {
        key: value
        for key, value in first.items()
        if inherited.get(key, _SCALARS.get(key[0])) != value
        and all(cell.get(key) == value for cell in others)
    }


def _early(pieces: Pieces) -> Pieces:
    return {key: value for key, value in pieces.items() if key[1] != _LATE}


def _usual(cells: list[Pieces], inherited: Pieces, above: float) -> Pieces:
    """A later layer can override these settings, so a value need not be shared by all."""
    usual = {}
    for name, default in _SCALARS.items():
        counts = Counter(cell.get((name, "")) for cell in cells)
        value, count = counts.most_common(1)[0]
        if None not in counts and count > above and inherited.get((name, ""), default) != value:
            usual[name, ""] = value
    return usual


def _pieces(settings: Mapping[str, Any], config: str) -> Pieces:
    pieces: Pieces = {(name, ""): default for name, default in _SCALARS.items() if default}
    for key, value in settings.items():
        if isinstance(value, dict):
            pieces |= {(key, part): inner for part, inner in value.items()}
        elif key.endswith("flags"):
            family = ""
            for word in value:
                # Options that override each other stay together, and so in their order.
                if word.startswith("-"):
                    family = re.sub(r"(?<=^-O)[d\d]$|(?<=^-Zp)[rc]$|(?<=^-W)(?!X$).*|=.*", "", word)
                    if (family, config) == ("-O", "debug"):
                        family = _LATE
                pieces.setdefault((key, family), []).append(word)
        elif value:
            pieces[key, ""] = value
    return pieces


def _whole(pieces: Pieces) -> Settings:
    settings: Settings = {}
    for (key, part), value in pieces.items():
        if key in ("defines", "register_shifts"):
            settings.setdefault(key, {})[part] = value
        elif isinstance(value, list):
            settings.setdefault(key, []).extend(value)
        else:
            settings[key] = value
    return settings
