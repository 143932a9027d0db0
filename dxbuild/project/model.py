"""A project for one config, with all inheritance and globs resolved."""

from collections.abc import Mapping
from typing import Any, Literal

from msgspec import Struct, field

from dxbuild.project.locations import Location

Kind = Literal["shader", "library", "link", "rootsig", "collect"]
# An axis's value or a macro's text. None is "not defined".
Text = str | None


class Target(Struct, frozen=True, kw_only=True):
    name: str
    kind: Kind
    profile: str
    group: str = ""  # the table's name; the targets of one glob share it
    source: str | None = None  # relative to the project, with forward slashes
    entry: str = ""  # for a root signature, its macro; for a collect step, its hook
    include: tuple[str, ...] = ()
    defines: Mapping[str, str] = {}
    flags: Mapping[str, tuple[str, ...]] = field(default_factory=lambda: {"dxil": ()})  # by format
    axes: Mapping[str, tuple[Text, ...]] = {}
    named_axes: tuple[str, ...] = ()  # the axes whose values are names, and define no macro
    exclude: tuple[Mapping[str, tuple[Text, ...]], ...] = ()
    libraries: tuple[str, ...] = ()  # a link's inputs, or a library's deps
    exports: tuple[tuple[str, str], ...] | None = None
    imports: tuple[str, ...] = ()
    method: str = "auto"  # of a link
    slicing: bool = True
    link_map: bool = False
    rootsig: str | None = None
    output: str = "{name}{variant}{ext}"
    variable: str | None = None
    debug_folder: str | None = ""  # where PDBs go, within the config's folder; None writes none
    intermediate: bool = False  # the output is for plugins alone, and stays in the state folder
    place: Location = Location()

    @property
    def prebuilt(self) -> bool:
        return self.kind == "library" and (self.source or "").lower().endswith(".dxil")


class PluginSettings(Struct, frozen=True, kw_only=True):
    name: str
    path: str | None = None
    targets: list[str] | None = None
    options: dict[str, Any] = {}
    place: Location = Location()


class Project(Struct, frozen=True, kw_only=True):
    root: str  # absolute
    out: str  # absolute, or relative to `root`
    config: str
    folder: str  # the config's folder within `out`, ending in a slash; "" for `out` itself
    targets: dict[str, Target]
    elsewhere: dict[str, list[str]] = {}  # the tables that this config leaves out, with their configs
    plugins: tuple[PluginSettings, ...] = ()
    configs: tuple[str, ...] = ()
    toolchain_path: str | None = None
    toolchain_version: str | None = None
    place: Location = Location()
