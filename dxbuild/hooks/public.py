"""What hooks receive. These classes are public; docs/writing-plugins.md describes them."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from os import PathLike, fspath
from typing import Any

from dxbuild.diagnostics import Diagnostic
from dxbuild.errors import DxbuildError
from dxbuild.files import names
from dxbuild.files.inputs import File, Read
from dxbuild.project.locations import Location
from dxbuild.project.manifest import convert
from dxbuild.project.schema import TARGET_TABLES

Path = str | PathLike[str]


@dataclass(slots=True)
class Effects:
    """What one plugin has asked for. The engine applies it only if the whole step succeeds."""

    reader: Read
    files: dict[str, bytes] = field(default_factory=dict)
    found: dict[str, File | None] = field(default_factory=dict)
    globs: dict[str, list[str]] = field(default_factory=dict)
    diagnostics: list[Diagnostic] = field(default_factory=list)
    note: str | None = None

    def add_file(self, path: Path, content: bytes | str) -> str:
        name = names.tidy(fspath(path))
        if fault := names.fault_in(name):
            raise DxbuildError(f"cannot emit '{name}': {fault}", remedy="use a name such as 'include/blur.h'")
        data = content.encode() if isinstance(content, str) else bytes(memoryview(content))
        if self.files.setdefault(name, data) != data:
            raise DxbuildError(
                f"'{name}' is written twice, with other content", remedy="give each its own name"
            )
        return name

    def report(
        self, severity: str, message: str, file: Path | None, line: int | None, remedy: str | None
    ) -> None:
        """Diagnostics are stored with the build's state, so a plugin's values must have the right types."""
        name, number = fspath(file) if file else None, None if line is None else int(line)
        self.diagnostics.append(
            Diagnostic(severity, str(message), name, number, remedy=remedy and str(remedy))
        )


@dataclass(kw_only=True, eq=False)
class _Context:
    config: str
    _effects: Effects = field(repr=False)

    def read(self, path: Path) -> bytes:
        """Return a file's bytes, and run again when it changes. `path` is relative to the manifest."""
        name = names.tidy(fspath(path))
        if name not in self._effects.found:
            self._effects.found[name] = self._effects.reader(name)
        if (file := self._effects.found[name]) is None:
            raise FileNotFoundError(f"there is no file '{name}'")
        return file.data

    def warn(
        self, message: str, *, file: Path | None = None, line: int | None = None, remedy: str | None = None
    ) -> None:
        self._effects.report("warning", message, file, line, remedy)

    def error(
        self, message: str, *, file: Path | None = None, line: int | None = None, remedy: str | None = None
    ) -> None:
        """Report an error and go on. Nothing of this step will be published."""
        self._effects.report("error", message, file, line, remedy)


@dataclass(kw_only=True, eq=False)
class _Emitter(_Context):
    def emit(self, path: Path, content: bytes | str) -> None:
        """Write a file in the config's output folder. It is kept up to date and cleaned like any output."""
        self._effects.add_file(path, content)


@dataclass(kw_only=True, eq=False)
class _Shader:
    target: str
    kind: str  # "shader", "library", "link" or "rootsig"
    variant: Mapping[str, str]  # the axes that are defined
    format: str  # "dxil" or "spirv"
    profile: str
    entry: str
    source: str | None
    path: str  # of the output, within the config's folder
    variable: str | None  # the manifest's `variable`, filled in


@dataclass(kw_only=True, eq=False)
class Step(_Shader, _Emitter):
    """One variant of one target, on its way to its output."""

    compiled: bytes = field(repr=False)  # as DXC gave it, before the root signature and all plugins

    def note(self, value: Any) -> None:
        """Keep a JSON value for this plugin's `dxbuild_collect`, also in builds that skip this step."""
        self._effects.note = json.dumps(value)


@dataclass(kw_only=True, eq=False)
class BuiltShader(_Shader):
    """A finished output."""

    note: Any  # what this plugin gave to `Step.note`, or None
    pdb: str | None  # the PDB that was written for it, within the config's folder
    _read: Callable[[], bytes] = field(repr=False)

    def read(self) -> bytes:
        return self._read()


@dataclass(kw_only=True, eq=False)
class Build(_Emitter):
    """All outputs of the plugin's targets, in the manifest's order."""

    shaders: list[BuiltShader]
    targets: tuple[str, ...]  # the names of all the plugin's targets


@dataclass(kw_only=True, eq=False)
class Project(_Context):
    """The manifest, before its targets are checked and expanded."""

    _tables: dict[str, Any] = field(repr=False)
    _glob: Callable[[str], list[str]] = field(repr=False)
    _generated_folder: str = field(repr=False)

    @property
    def targets(self) -> dict[str, dict[str, Any]]:
        """The tables by name, as written. Changes to a table take effect."""
        return {name: table for kind in TARGET_TABLES for name, table in self._tables.get(kind, {}).items()}

    def add_target(self, kind: str, name: str, /, **keys: Any) -> None:
        """Add the table `[kind.name]`."""
        if kind not in TARGET_TABLES:
            raise DxbuildError(
                f"'{kind}' is not a kind of target", remedy=f"use one of {', '.join(TARGET_TABLES)}"
            )
        if any(name in self._tables.get(other, ()) for other in TARGET_TABLES):
            raise DxbuildError(f"there is already a target '{name}'")
        convert(keys, TARGET_TABLES[kind], Location(keys=(kind, name)))
        self._tables.setdefault(kind, {})[name] = keys

    def remove_target(self, name: str) -> None:
        if not [self._tables[kind].pop(name) for kind in TARGET_TABLES if name in self._tables.get(kind, ())]:
            raise DxbuildError(f"there is no target '{name}' to remove")

    def glob(self, pattern: str) -> list[str]:
        """Return the files that match, relative to the manifest, and configure again when they change."""
        return list(self._effects.globs.setdefault(pattern, self._glob(names.tidy(pattern))))

    def generate(self, name: Path, content: bytes | str) -> str:
        """Write a source or header that every target can `#include "name"`. Return its path for `source`."""
        return f"{self._generated_folder}/{self._effects.add_file(name, content)}"
