"""Find a plugin's code, first-party, installed or in the repo, and list the files that it is made of."""

import importlib
import os
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple, Protocol

from dxbuild.errors import ManifestError
from dxbuild.files.inputs import File
from dxbuild.project.model import PluginSettings

ENTRY_POINTS = "dxbuild"
_FIRST_PARTY = "dxbuild_plugins"


class Tree(Protocol):
    def read(self, name: str) -> File | None: ...
    def look(self, name: str) -> File | None: ...
    def glob(self, pattern: str) -> list[str]: ...


class Code(NamedTuple):
    plugin: object
    files: list[str]  # the names to watch; some may not exist
    digests: list[bytes]
    surroundings: Callable[[], AbstractContextManager[None]] = nullcontext  # entered around each hook


def load(settings: PluginSettings, tree: Tree) -> Code:
    if settings.path:
        return _load_local(settings, settings.path, tree)
    name = settings.name.partition(":")[0]  # "pack:menus" is a second use of `pack`
    if name in first_party_names():
        return _with_package(importlib.import_module(f"{_FIRST_PARTY}.{name}"), _FIRST_PARTY, tree)
    from importlib.metadata import entry_points

    installed = entry_points(group=ENTRY_POINTS)
    if name not in installed.names:
        error = settings.place.unknown("plugin", name, [*first_party_names(), *installed.names])
        error.remedy = f"{error.remedy or 'install it'} (a plugin of the repo's own needs `path`)"
        raise error
    entry = installed[name]
    return _with_package(entry.load(), entry.module.partition(".")[0], tree)


def first_party_names() -> list[str]:
    return list(importlib.import_module(_FIRST_PARTY).NAMES)


def package_files(module: Any, tree: Tree) -> list[str]:
    """Return the file of a module, or all files of a package."""
    folders = [folder.replace(os.sep, "/") for folder in getattr(module, "__path__", ())]
    found = [name for folder in folders for name in tree.glob(f"{folder}/**") if "/__pycache__/" not in name]
    return found or [module.__file__.replace(os.sep, "/")]


def _with_package(plugin: object, package: str, tree: Tree) -> Code:
    files = package_files(sys.modules[package], tree)
    # An installed module stays loaded when its files change, so its first digests stay too.
    digests = vars(sys.modules[package]).setdefault("_dxbuild_digests", _digests(files, tree))
    return Code(plugin, files, digests)


def _load_local(settings: PluginSettings, name: str, tree: Tree) -> Code:
    file = tree.read(name)
    if file is None:
        raise settings.place.at("path").error(f"there is no file '{name}'", "paths start at the manifest")
    if b"\0" in file.data:
        raise ManifestError(
            f"plugin '{settings.name}' is not UTF-8 text", remedy="save it as UTF-8", file=name
        )
    from dxbuild.hooks import local

    neighbours = local.Neighbours(file, os.path.dirname(name) or ".", tree.read)
    with neighbours.importable():
        plugin = local.run(settings.name, file)
    digests = [found.digest for found in (file, *neighbours.files.values()) if found]
    return Code(plugin, [name, *neighbours.files], digests, neighbours.importable)


def _digests(files: list[str], tree: Tree) -> list[bytes]:
    return [file.digest for file in map(tree.look, files) if file]


def is_installed(path: str) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(path.split(os.sep))
