"""Read one FxCompile item's metadata as a manifest's settings."""

import posixpath
import re
from typing import Any, NamedTuple
from urllib.parse import unquote

from dxbuild.files import names
from dxbuild.importers.arguments import embedding, macros, sort_arguments
from dxbuild.importers.draft import STAGE_NAMES, Draft, as_value
from dxbuild.importers.msbuild.evaluate import UNKNOWN, Entry, Evaluation

_STAGES = {name: stage for stage, name in STAGE_NAMES.items()}
_SWITCHES = {
    "disableoptimizations": "-Od",
    "enabledebugginginformation": "-Zi",
    "treatwarningaserror": "-WX",
    "allresourcesbound": "-all_resources_bound",
}
# These mean nothing to DXC, or nothing for the output.
_IDLE = """enableunboundeddescriptortables suppressstartupbanner excludedfrombuild filetype subtype outputs
message deploymentcontent trackerlogdirectory multiprocessorcompilation link visible"""


class Shader(NamedTuple):
    settings: dict[str, Any]
    header: str | None  # a template
    binary: bool  # whether the project wrote one


def defaults_for(project: Evaluation) -> dict[str, str]:
    """Return what Visual Studio's own property sheets set."""
    debug = project.expand("$(Configuration)").lower() == "debug"
    debug |= project.expand("$(UseDebugLibraries)").lower() == "true"
    switches = dict.fromkeys(("disableoptimizations", "enabledebugginginformation"), str(debug))
    return switches | {"objectfileoutput": "$(OutDir)%(Filename).cso"}


def read_shader(entry: Entry, project: Evaluation, draft: Draft) -> Shader | None:
    left = dict(entry.metadata)

    def take(name: str) -> str:
        text = left.pop(name, "")
        draft_unknown(text)
        return unquote(UNKNOWN.sub("", text)).strip()

    def take_list(name: str) -> list[str]:
        draft_unknown(text := left.pop(name, ""))
        parts = (unquote(part).strip() for part in text.split(";") if not UNKNOWN.search(part))
        return list(filter(None, parts))

    def draft_unknown(text: str) -> None:
        if unknown := UNKNOWN.findall(text):
            draft.note("these properties are left out of shader settings: set them with --property", *unknown)

    more = sort_arguments(take("additionaloptions"), project.locate)

    def setting(name: str, option: str) -> str:
        return [take(name), *more.named.pop(option, [])][-1]

    stage, model = _STAGES.get(take("shadertype").lower()), take("shadermodel").replace(".", "_")
    if written := more.named.pop("T", None):
        stage, _, model = written[-1].lower().partition("_")
    if stage not in STAGE_NAMES:
        draft.note("these items have no ShaderType that DXC compiles, and are left out", entry.name)
        return None
    if stage == "rootsig":
        model = found[0] if (found := re.search(r"1_\d$", model)) else "1_1"
    elif not re.fullmatch(r"6_(\d+|x)", model):
        draft.note("these used FXC, and now use shader model 6, which Direct3D 11 cannot load", entry.name)
        model = {"lib": "6_3", "ms": "6_5", "as": "6_5"}.get(stage, "6_0")
    flags = [flag for name, flag in _SWITCHES.items() if take(name).lower() == "true"] + more.flags
    flags += ["-setrootsignature", project.locate(file)] if (file := take("setrootsignature")) else []
    if "-O4" in flags:
        draft.note("DXC no longer has -O4, so -O3 stands for it")
        flags = ["-O3" if flag == "-O4" else flag for flag in flags]
    flags += embedding(flags) if "Fd" not in more.named else []
    folders = [project.locate(folder.strip('"')) for folder in take_list("additionalincludedirectories")]
    defines = macros([*take_list("preprocessordefinitions"), *more.defines])
    function, variable = setting("entrypointname", "E") or "main", setting("variablename", "Vn")
    header, binary = setting("headerfileoutput", "Fh"), setting("objectfileoutput", "Fo")
    stem = posixpath.splitext(posixpath.basename(entry.name))[0]
    settings = {
        "profile": f"{stage}_{model}",
        "entry": "main" if stage == "lib" else function,
        "include": list(dict.fromkeys([*folders, *more.include])),
        "defines": {macro: as_value(text) for macro, text in defines.items()},
        "flags": flags,
        "output": _output(binary, stem, project, draft) if binary else "{stem}.cso",
    }
    if header:
        settings["variable"] = "{stem}".join(map(_literal, variable.rsplit(stem, 1))) or "g_{entry}"
    options = [*more.refused, *(f"-{name} {value}" for name, own in more.named.items() for value in own)]
    options += [f"<{name}>" for name, text in left.items() if _matters(name, text)]
    if options:
        draft.note("these options and metadata are left out", *options)
    return Shader(settings, _output(header, stem, project, draft) if header else None, bool(binary))


def _matters(name: str, text: str) -> bool:
    return name not in _IDLE.split() and text.strip().lower() not in ("", "false", "nolisting")


def _output(written: str, stem: str, project: Evaluation, draft: Draft) -> str:
    """Keep what follows $(OutDir), $(IntDir) or the like, which is how the game's code names the file."""
    path, config = project.locate(written), project.expand("$(Configuration)")
    starts = [project.locate(project.expand(f"$({name})")) for name in ("OutDir", "IntDir")]
    own_folder = (
        rf".*\b{re.escape(config)}(?:/(?:[^/]+/)?{re.escape(project.expand('$(ProjectName)'))})?(?=/)"
    )
    starts += re.findall(own_folder, path)[:1]
    starts = [start for start in starts if path.lower().startswith(f"{start.lower()}/")]
    start = max(starts, key=len, default="")
    if not start or names.fault_in(inside := path[len(start) + 1 :]):
        start, inside = posixpath.split(path)
    general = re.sub(rf"\b{re.escape(config)}\b", "CONFIG", start)
    draft.note("outputs now go to build/shaders/CONFIG; the game must look there in place of", general or ".")
    folder, name = posixpath.split(inside)
    return posixpath.join(_literal(folder), "{stem}".join(map(_literal, name.split(stem, 1))))


def _literal(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")
