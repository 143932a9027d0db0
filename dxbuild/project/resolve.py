"""Turn a checked manifest into the project of one config."""

from typing import Any, cast

from msgspec.structs import replace

from dxbuild.errors import UsageError, did_you_mean
from dxbuild.files import names
from dxbuild.project import schema
from dxbuild.project.locations import Location
from dxbuild.project.manifest import check
from dxbuild.project.model import Kind, PluginSettings, Project, Target
from dxbuild.project.targets import Layer, Tree, make_targets

BUILT_IN_CONFIGS = {"release": schema.Settings(), "debug": schema.Settings(flags=["-Od", "-Zi"])}


def outline(root: str, tables: dict[str, Any], place: Location, config: str, out: str | None) -> Project:
    """Return the project without its targets, to which plugins may still add."""
    manifest = check(tables, place)
    configs = list(dict.fromkeys([*BUILT_IN_CONFIGS, *manifest.config]))
    for name in configs:
        fault = names.fault_in(name) or ("it has a slash" if "/" in name else None)
        if other := next((c for c in configs[: configs.index(name)] if c.lower() == name.lower()), None):
            fault = f"it differs from '{other}' only in letter case"
        if fault:
            raise place.at("config", name).error(f"'{name}' cannot name a config's folder: {fault}")
    # Host build systems say Debug and Release.
    chosen = next((name for name in configs if name.lower() == config.lower()), None)
    if chosen is None:
        remedy = did_you_mean(config, configs) or f"the configs are {', '.join(configs)}"
        raise UsageError(f"unknown config '{config}'", remedy=remedy)
    plugins = tuple(
        PluginSettings(
            name=name,
            path=plugin.path and names.tidy(plugin.path),
            targets=plugin.targets,
            options={k: v for k, v in tables["plugin"][name].items() if k not in plugin.__struct_fields__},
            place=place.at("plugin", name),
        )
        for name, plugin in manifest.plugin.items()
        if _selects(plugin.configs, chosen, configs, place.at("plugin", name, "configs"))
    )
    return Project(
        root=root,
        out=names.tidy(manifest.project.out if out is None else out),
        config=chosen,
        folder=f"{chosen}/",
        targets={},
        plugins=plugins,
        configs=tuple(configs),
        toolchain_path=manifest.toolchain.path and names.tidy(manifest.toolchain.path),
        toolchain_version=manifest.toolchain.version,
        place=place,
    )


def with_targets(project: Project, tables: dict[str, Any], tree: Tree) -> Project:
    manifest, top = check(tables, project.place), project.place
    config, configs = project.config, list(project.configs)
    groups: dict[str, str] = {}
    targets: dict[str, Target] = {}
    elsewhere: dict[str, list[str]] = {}
    for kind in (key for key in tables if key in schema.TARGET_TABLES):
        for name, table in getattr(manifest, kind).items():
            place = top.at(kind, name)
            if groups.setdefault(name, kind) != kind:
                raise place.error(
                    f"'{name}' is already a {groups[name]} target", "names are unique across kinds"
                )
            _selects(list(table.config), config, configs, place.at("config"))
            if not _selects(table.configs, config, configs, place.at("configs")):
                elsewhere[name] = table.configs
                continue
            candidates = [
                (manifest.defaults, top.at("defaults")),
                (table, place),
                (BUILT_IN_CONFIGS.get(config), top.at("config")),
                (manifest.config.get(config), top.at("config", config)),
                (table.config.get(config), place.at("config", config)),
            ]
            layers: list[Layer] = [(layer, where) for layer, where in candidates if layer is not None]
            for target in make_targets(cast(Kind, kind), name, table, layers, place, tree):
                if (other := targets.setdefault(target.name, target)) is not target:
                    raise place.error(
                        f"'{other.source}' and '{target.source}' would both be the target '{target.name}'",
                        "give one a table of its own, or `ignore` it",
                    )
    return replace(project, targets=targets, elsewhere=elsewhere)


def _selects(named: list[str] | None, config: str, configs: list[str], place: Location) -> bool:
    for name in named or ():
        if name not in configs:
            raise place.unknown("config", name, configs)
    return named is None or config in named
