"""Find a project's manifest, and load it with its plugins into a workspace."""

import os
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from dxbuild.diagnostics import Diagnostic
from dxbuild.engine.configure import configure
from dxbuild.engine.options import Options
from dxbuild.engine.workspace import Workspace
from dxbuild.errors import DxbuildError, ManifestError, UsageError
from dxbuild.files import names
from dxbuild.files.paths import real_path
from dxbuild.files.stamps import native
from dxbuild.files.tracked import TrackedFiles
from dxbuild.graph.lint import idle_settings
from dxbuild.graph.plan import matches
from dxbuild.hooks import public
from dxbuild.hooks.plugin import Plugin
from dxbuild.project import manifest, resolve
from dxbuild.project.model import PluginSettings, Project, Target

MANIFEST = "dxbuild.toml"
_GENERATED_FOLDER = "generated"


def find_manifest(directory: str | None) -> tuple[TrackedFiles, str]:
    """Return the project's files and its manifest's name. Without `directory`, search upwards."""
    start = os.path.abspath(directory or ".")
    if not os.path.exists(start):
        raise UsageError(f"there is no folder '{directory}'")
    tried = [start] if os.path.isfile(start) else [os.path.join(start, MANIFEST)]
    while directory is None and not os.path.lexists(tried[-1]) and os.path.dirname(start) != start:
        start = os.path.dirname(start)
        tried.append(os.path.join(start, MANIFEST))
    if not os.path.isfile(tried[-1]):
        raise ManifestError(
            f"there is no {MANIFEST} in '{os.path.dirname(tried[0])}'{'' if directory else ' or above it'}",
            remedy="run `dxbuild init` to start one, or name the project's folder with -C",
        )
    files = TrackedFiles(real_path(os.path.dirname(tried[-1])))
    for path in tried:
        files.folders.note(path)
    return files, os.path.basename(tried[-1])


def read_outline(options: Options, files: TrackedFiles, name: str) -> tuple[Project, dict[str, Any]]:
    try:
        file = files.read(name)
    except DxbuildError as error:
        raise ManifestError(error.message, remedy=error.remedy, file=name) from None
    if file is None:
        raise ManifestError("the manifest is gone", remedy="restore it", file=name)
    tables, place = manifest.parse(file.data, name)
    out = options.out and names.relative(real_path(os.path.abspath(options.out)), files.root)
    return resolve.outline(files.root, tables, place, options.config, out), tables


def load(options: Options, files: TrackedFiles, name: str) -> Workspace:
    project, tables = read_outline(options, files, name)
    files.pass_over(_written_folders(project))
    plugins = [Plugin(settings, files) for settings in project.plugins]
    folder = f"{project.out}/{project.folder}{_GENERATED_FOLDER}".removeprefix("./")
    effects = public.Effects(files.read)
    editor = public.Project(
        config=project.config, _effects=effects, _tables=tables, _glob=files.glob, _generated_folder=folder
    )
    warnings = configure(plugins, editor, effects)
    for generated, content in effects.files.items():
        files.generate(f"{folder}/{generated}", content)
    project = resolve.with_targets(project, tables, files)
    targets = {
        name: _for_engine(target, folder if effects.files else None, files)
        for name, target in project.targets.items()
    }
    for settings in project.plugins:
        _check_selection(settings, targets, editor.targets)
    sources = {f"{_GENERATED_FOLDER}/{generated}": content for generated, content in effects.files.items()}
    workspace = Workspace(replace(project, targets=targets), files, plugins, sources)
    idle = idle_settings(workspace.plan, tables.get("link", {}))
    workspace.warnings = warnings + [replace(Diagnostic.of(found), severity="warning") for found in idle]
    return workspace


def _written_folders(project: Project) -> set[str]:
    """Return the folders whose files are all ours. Among sources, a folder named `debug` may be theirs."""
    out, configs = real_path(os.path.join(project.root, project.out)), set(project.configs)
    own = ""
    with suppress(OSError):
        if any(not name.startswith(".") and name not in configs for name in os.listdir(native(out))):
            own = _GENERATED_FOLDER
    return {real_path(os.path.join(out, config, own)) for config in configs}


def _for_engine(target: Target, generated: str | None, files: TrackedFiles) -> Target:
    """Keep this machine's paths out of DXC's arguments, and let it find generated headers."""
    include = tuple(_portable(folder, files) for folder in target.include) + (
        (generated,) if generated else ()
    )
    source = target.source and _portable(target.source, files)
    if source and source.startswith("/") and not source.startswith("//"):
        source = os.path.relpath(source, files.root).replace(os.sep, "/")  # DXC would take it for an option
    return replace(target, include=include, source=source)


def _portable(name: str, files: TrackedFiles) -> str:
    return (files.folders.relative(real_path(name)) if os.path.isabs(name) else None) or name


def _check_selection(
    settings: PluginSettings, targets: dict[str, Target], tables: Mapping[str, object]
) -> None:
    for pattern in settings.targets or ():
        known = (
            pattern in tables
            or "*" in pattern
            or any(matches(target, [pattern]) for target in targets.values())
        )
        if not known:
            raise settings.place.at("targets").unknown("target", pattern, [*tables, *targets])
