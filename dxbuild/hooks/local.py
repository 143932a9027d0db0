"""Run a plugin that is a file of the repo, with the modules beside it that it imports."""

import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from types import CodeType, ModuleType

from dxbuild.files.inputs import File


class AsRead(SourceFileLoader):
    """Runs the bytes that were hashed. Bytecode caches go by time stamps, and would litter the repo."""

    def __init__(self, name: str, file: File) -> None:
        super().__init__(name, file.identity)
        self._data = file.data

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self._data, self.path)


class Neighbours:
    """The modules beside a plugin. Only it can import them, so two plugins may each have a `util`."""

    def __init__(self, plugin: File, folder: str, read: Callable[[str], File | None]) -> None:
        self.files: dict[str, File | None] = {}  # all that it may import, at any depth, by name
        # Each module's file, and whether it is a package. A plain folder has None.
        self._modules: dict[str, tuple[File, bool] | None] = {}
        pending: list[tuple[File, list[str]]] = [(plugin, [])]
        while pending:
            for parts in _imports(*pending.pop()):
                for ending, package in ((".py", parts[:-1]), ("/__init__.py", parts)):
                    if (name := f"{folder}/{'/'.join(parts)}{ending}") in self.files:
                        continue
                    found = self.files[name] = read(name)
                    if found and found.identity != plugin.identity:
                        pending.append((found, package))
                        self._modules[".".join(parts)] = found, package is parts
                        for end in range(1, len(parts)):
                            self._modules.setdefault(".".join(parts[:end]), None)
        self.names = list(self._modules)

    def find_spec(self, name: str) -> ModuleSpec | None:
        if name not in self._modules:
            return None
        if (module := self._modules[name]) is None:
            return ModuleSpec(name, None, is_package=True)
        file, is_package = module
        inside: list[str] | None = [] if is_package else None
        loader = AsRead(name, file)
        return spec_from_file_location(name, file.identity, loader=loader, submodule_search_locations=inside)


def run(name: str, file: File) -> ModuleType:
    """Run a plugin's file as the module `name`."""
    module = ModuleType(name)
    module.__file__ = file.identity
    sys.modules[module.__name__] = module  # where dataclasses look for it
    exec(compile(file.data, file.identity, "exec", dont_inherit=True), vars(module))
    return module


def _imports(file: File, package: list[str]) -> Iterator[list[str]]:
    """Yield each module that `file` may import, and the packages around it."""
    import ast

    paths: list[list[str]] = []
    # Running the file reports its syntax error, and by then it is watched.
    with suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(file.data, file.identity)):
            if isinstance(node, ast.Import):
                paths += [alias.name.split(".") for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                base = package[: len(package) - node.level + 1] if node.level else []
                base = base + (node.module.split(".") if node.module else [])
                paths += [[*base, alias.name] for alias in node.names if alias.name != "*"] or [base]
    for path in paths:
        if path and path[0] != "dxbuild" and path[0] not in sys.stdlib_module_names:
            yield from (path[: end + 1] for end in range(len(path)))
