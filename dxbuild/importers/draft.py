"""What an importer has found, before it is shortened into a manifest."""

from dataclasses import dataclass, field
from typing import Any

from dxbuild.project.schema import Value


@dataclass
class Item:
    """One target. Its settings are a manifest's, spelled out in full for each config that builds it."""

    name: str
    source: str
    settings: dict[str, dict[str, Any]]
    kind: str = "shader"
    keys: dict[str, Any] = field(default_factory=dict)  # those that are not inherited, such as permutations
    group: str | None = None  # items of one group with the same settings may share a table of this name
    header: bool = False


@dataclass
class Draft:
    title: str
    items: list[Item] = field(default_factory=list)
    configs: list[str] = field(default_factory=lambda: ["release"])
    out: str | None = None
    header: dict[str, Any] = field(default_factory=dict)  # the header plugin's options
    notes: dict[str, dict[str, None]] = field(default_factory=dict)

    def note(self, what: str, *examples: str) -> None:
        """Tell the user of something that differs or is left out, and what it applies to."""
        self.notes.setdefault(what, {}).update(dict.fromkeys(examples))


def as_value(text: str | None) -> Value:
    """Write a macro's text as a person would."""
    if text is None:
        return False
    return int(text) if text.isdecimal() and len(text) < 10 and str(int(text)) == text else text


def unique(name: str, taken: set[str]) -> str:
    found, number = name, 1
    while found.casefold() in taken:
        found = f"{name}_{(number := number + 1)}"
    taken.add(found.casefold())
    return found


STAGE_NAMES = {"vs": "vertex", "ps": "pixel", "cs": "compute", "gs": "geometry", "hs": "hull", "ds": "domain"}
STAGE_NAMES |= {"ms": "mesh", "as": "amplification", "lib": "library", "rootsig": "rootsignature"}
