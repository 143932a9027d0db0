"""Find a plugin's code, first-party, installed or in the repo, and list the files that it is made of."""

import importlib
import importlib.util
import os
import sys
from importlib.machinery import FileFinder, SourceFileLoader
from types import CodeType
from typing import Any, NamedTuple, Protocol

from dxbuild.dxc.inputs import File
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


class _SourceOnly(SourceFileLoader):
    """Bytecode caches go by time stamps, which can hide an edit, and would litter the repo."""

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


def load(settings: PluginSettings, tree: Tree) -> Code:
    if settings.path:
        return _load_local(settings, settings.path, tree)
    first_party = settings.name.isidentifier() and importlib.util.find_spec(f"{_FIRST_PARTY}.{settings.name}")
    if first_party and not settings.name.startswith("_") and settings.name in first_party_names():
        return _with_package(importlib.import_module(first_party.name), _FIRST_PARTY, tree)
    from importlib.metadata import entry_points

    installed = entry_points(group=ENTRY_POINTS)
    if settings.name not in installed.names:
        error = settings.place.unknown("plugin", settings.name, [*first_party_names(), *installed.names])
        error.remedy = f"{error.remedy}; a plugin of the repo's own needs `path`"
        raise error
    entry = installed[settings.name]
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
    folder = os.path.dirname(file.identity)
    modules = _local_imports(file, os.path.dirname(name) or ".", tree)
    digests = [file.digest, *_digests(list(modules), tree)]
    for module in modules.values():
        if (getattr(sys.modules.get(module), "__file__", None) or "").startswith(folder + os.sep):
            del sys.modules[module]
    if folder not in sys.path:
        sys.path.append(folder)
    for holder in {os.path.dirname(found.identity) for found in map(tree.look, modules) if found} | {folder}:
        sys.path_importer_cache[holder] = FileFinder(holder, (_SourceOnly, [".py"]))
    plugin = type(sys)(f"dxbuild_local_plugin_{settings.name}")
    plugin.__file__ = file.identity
    sys.modules[plugin.__name__] = plugin
    exec(compile(file.data, file.identity, "exec", dont_inherit=True), vars(plugin))
    return Code(plugin, [name, *modules], digests)


def _local_imports(start: File, folder: str, tree: Tree) -> dict[str, str]:
    """Return the files beside a plugin that it may import, at any depth, with their module names."""
    import ast

    modules: dict[str, str] = {}
    pending: list[tuple[File, list[str]]] = [(start, [])]
    while pending:
        file, package = pending.pop()
        imported: list[list[str]] = []
        for node in ast.walk(ast.parse(file.data, file.identity)):
            if isinstance(node, ast.Import):
                imported += [alias.name.split(".") for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                base = package[: len(package) - node.level + 1] if node.level else []
                base = base + (node.module.split(".") if node.module else [])
                imported += [[*base, alias.name] for alias in node.names]
        for parts in (path[:depth] for path in imported for depth in range(1, len(path) + 1)):
            for ending, inside in ((".py", parts[:-1]), ("/__init__.py", parts)):
                name = f"{folder}/{'/'.join(parts)}{ending}"
                if name not in modules and parts[0] not in sys.stdlib_module_names:
                    modules[name] = ".".join(parts)
                    if (found := tree.read(name)) and found.identity != start.identity:
                        pending.append((found, inside))
    return modules


def _digests(files: list[str], tree: Tree) -> list[bytes]:
    return [file.digest for file in map(tree.look, files) if file]
