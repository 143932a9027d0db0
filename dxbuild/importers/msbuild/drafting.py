"""Turn Visual Studio projects into a manifest's targets, and their configurations into its configs."""

import posixpath
import re
from collections import Counter
from collections.abc import Mapping, Sequence

from dxbuild.errors import ManifestError, UsageError
from dxbuild.importers.draft import STAGE_NAMES, Draft, Item
from dxbuild.importers.files import Tree
from dxbuild.importers.msbuild.evaluate import Evaluation
from dxbuild.importers.msbuild.fxcompile import Shader, defaults_for, read_shader

# By source and its place among the items of that source; then by config.
_Found = dict[tuple[str, int], dict[str, Shader]]
_SHADER_TOOL = re.compile(r"\b[df]xc(\.exe)?\b|\.(hlsl|fx)\b", re.I)


def from_projects(tree: Tree, files: Sequence[str], platform: str, properties: Mapping[str, str]) -> Draft:
    draft = Draft(f"Imported from {' and '.join(files)} by `dxbuild init`.")
    offered = {file: _configurations(tree, file, platform, properties, draft) for file in files}
    named = (_config_name(name) for pairs in offered.values() for name, _ in pairs)
    draft.configs = list(dict.fromkeys(["release", "debug", *named]))
    found: list[tuple[str, str, dict[str, Shader]]] = []
    for file, pairs in offered.items():
        own: _Found = {}
        by_config = {_config_name(name): (name, chosen) for name, chosen in pairs}
        usual = by_config.get("release") or next((p for p in pairs if "debug" not in p[0].lower()), pairs[0])
        for config in draft.configs:
            name, chosen = by_config.get(config, usual)
            if config not in by_config and config != "debug":
                draft.note(f"the config '{config}' has the settings of the configuration {name}", file)
            project = Evaluation(tree, file, {**properties, "Configuration": name, "Platform": chosen}, draft)
            _read_config(project, config, own, tree, draft)
        found += [(file, source, shaders) for (source, _), shaders in own.items()]
    _add_items(draft, found, several=len(files) > 1)
    return draft


def _config_name(configuration: str) -> str:
    return re.sub(r"[^\w-]+", "_", configuration.lower())


def _configurations(
    tree: Tree, file: str, platform: str, properties: Mapping[str, str], draft: Draft
) -> list[tuple[str, str]]:
    """Return the configurations of one platform, each with the platform's name."""
    entries = Evaluation(tree, file, properties, Draft("")).entries({})
    pairs = [entry.written.partition("|")[::2] for entry in entries if entry.kind == "projectconfiguration"]
    if not pairs:
        raise ManifestError("the project has no configurations", remedy="name a .vcxproj file", file=file)
    platforms = {name.lower(): name for _, name in pairs}
    chosen = platform.lower() or ("x64" if "x64" in platforms else next(iter(platforms)))
    if chosen not in platforms:
        remedy = f"its platforms are {', '.join(platforms.values())}"
        raise UsageError(f"the project has no platform '{platform}'", remedy=remedy, file=file)
    if others := [name for key, name in platforms.items() if key != chosen]:
        draft.note(f"the settings are those of {platforms[chosen]}; -p picks another platform", *others)
    return [pair for pair in pairs if pair[1].lower() == chosen]


def _read_config(project: Evaluation, config: str, found: _Found, tree: Tree, draft: Draft) -> None:
    seen: Counter[str] = Counter()
    for entry in project.entries(defaults_for(project)):
        seen[entry.name] += entry.kind == "fxcompile"
        if entry.metadata.get("excludedfrombuild", "").lower() == "true":
            if entry.kind == "fxcompile":
                found.setdefault((tree.spelling(entry.name) or entry.name, seen[entry.name]), {})
            continue
        if entry.kind == "custombuild" and _SHADER_TOOL.search(
            f"{entry.name} {entry.metadata.get('command')}"
        ):
            draft.note(
                "these are CustomBuild items: add a [shader] for each of their dxc commands", entry.name
            )
        elif entry.kind == "fxcompile" and not tree.spelling(entry.name):
            draft.note("these sources do not exist, and are left out", entry.name)
        elif entry.kind == "fxcompile" and (shader := read_shader(entry, project, draft)):
            if config == "debug" and project.expand("$(Configuration)").lower() == "debug":
                shader.settings["flags"] = _beyond_debug(shader.settings["flags"], entry.name, draft)
            found.setdefault((tree.spelling(entry.name) or "", seen[entry.name]), {})[config] = shader


def _beyond_debug(flags: list[str], source: str, draft: Draft) -> list[str]:
    """The config `debug` comes with -Od and -Zi. Of several -O options, DXC takes the last."""
    if "-Zi" not in flags:
        draft.note("the config 'debug' adds debug information, which Debug did not have for these", source)
    levels = ["-O3", *(flag for flag in flags if re.fullmatch(r"-O[d0-3]", flag))]
    return [flag for flag in flags if flag not in ("-Zi", *levels)] + [levels[-1]] * (levels[-1] != "-Od")


def _add_items(draft: Draft, found: list[tuple[str, str, dict[str, Shader]]], several: bool) -> None:
    headers = Counter(shader.header for *_, shaders in found for shader in shaders.values() if shader.header)
    template = headers.most_common(1)[0][0] if headers else ""
    # The plugin has one template for all. If that cannot name each header, its binary's name does.
    by_binary = len(headers) > 1
    ending = posixpath.splitext(template)[1] or ".h"
    draft.header = {"output": f"{{path}}{ending}" if by_binary else template, "lookup": ""}
    owners: dict[tuple[str, str], tuple[str, dict[str, Shader]]] = {}
    for file, source, shaders in found:
        if not shaders:
            draft.note("these are excluded from every configuration, and left out", source)
            continue
        stem = posixpath.splitext(posixpath.basename(source))[0]
        for shader in shaders.values():
            if by_binary and shader.header:
                output = f"{posixpath.splitext(shader.header)[0]}.cso"
                if shader.binary and shader.settings["output"] != output:
                    draft.note("the headers of these are now named after their binaries", source)
                else:
                    shader.settings["output"] = output
        written = [
            (config, name.replace("{stem}", stem).casefold())
            for config, shader in shaders.items()
            for name in (shader.settings["output"], not by_binary and shader.header)
            if name
        ]
        if rival := next((owners[name] for name in written if name in owners), None):
            if rival != (source, shaders):
                draft.note("these would write another shader's file, and are left out", source)
            continue
        owners |= dict.fromkeys(written, (source, shaders))
        project = posixpath.splitext(posixpath.basename(file))[0].lower()
        draft.items.append(_item(stem, source, shaders, f"{project}_" if several else ""))


def _item(name: str, source: str, shaders: dict[str, Shader], prefix: str) -> Item:
    settings = {config: shader.settings for config, shader in shaders.items()}
    first = next(iter(settings.values()))
    stage, header = first["profile"].partition("_")[0], any(shader.header for shader in shaders.values())
    if stage != "rootsig":
        return Item(name, source, settings, group=prefix + STAGE_NAMES[stage], header=header)
    macro = first["entry"]
    for own in settings.values():
        own["entry"] = "main"
    return Item(name, source, settings, "rootsig", {"define": macro}, header=header)
