"""Fill in, from its source, what a project does not say about a shader; and move FXC's shaders to DXC."""

from collections.abc import Sequence

from dxbuild.importers.draft import Draft
from dxbuild.importers.shader import Shader
from dxbuild.importers.sources.outline import Outline, Request, Survey

# Before 2021, HLSL is FXC's language: ?: and && take vectors, and structs of one layout convert.
FXC_LANGUAGE = ["-HV", "2018"]
_FIRST_MODEL = {"lib": 3, "ms": 5, "as": 5}


def request_for(source: str, include: Sequence[str], more: Sequence[str] = (), stage: str = "ps") -> Request:
    return Request(
        source, ("-T", f"{stage}_{model_for(stage, Outline())}", *(f"-I{i}" for i in include), *more)
    )


def model_for(stage: str, found: Outline) -> str:
    return f"6_{max(found.model, _FIRST_MODEL.get(stage, 0))}"


def complete(shaders: Sequence[Shader], survey: Survey, draft: Draft) -> list[Shader]:
    """Give each shader a stage and a model, and return those that then have both."""
    unsettled = [shader for shader in shaders if not (shader.stage and shader.model)]
    requests = list(dict.fromkeys(map(_request, unsettled)))
    outlines = dict(zip(requests, survey(requests), strict=True))
    pairs = [(shader, outlines[_request(shader)]) for shader in unsettled]
    # With no model, Visual Studio runs FXC. But an engine may list shaders there that it builds by itself.
    listed_for_dxc = any(found.for_dxc for shader, found in pairs if not shader.for_fxc)
    for shader, found in pairs:
        _settle_stage(shader, found, draft)
        if not shader.stage or shader.model:
            continue
        shader.model = model_for(shader.stage, found)
        if found.for_dxc or (listed_for_dxc and not shader.for_fxc):
            draft.note("these are written for DXC, and have the least shader model that they seem to need")
            if found.sixteen_bits and "-enable-16bit-types" not in shader.flags:
                shader.flags.append("-enable-16bit-types")
        else:
            _move_from_fxc(shader, draft)
    return [shader for shader in shaders if shader.stage]


def _request(shader: Shader) -> Request:
    more = [f"-D{macro}={text}" for macro, text in shader.defines.items()]
    more += [flag for flag in shader.flags if flag == "-flegacy-macro-expansion"]
    return request_for(shader.source, shader.include, more, shader.stage or "ps")


def _settle_stage(shader: Shader, found: Outline, draft: Draft) -> None:
    seen = found.entries.get(shader.entry) or ("lib" if "lib" in found.entries.values() else "")
    if not shader.stage and found.fault:
        why = "these have no ShaderType and cannot be preprocessed, so they are left out"
        draft.leave_out(why, f"{shader.source} ({found.fault})")
    elif not shader.stage and not seen:
        why = "these have no ShaderType, and no entry point that shows a stage, so they are left out"
        draft.leave_out(why, shader.source)
    elif not shader.stage:
        draft.note("items with no ShaderType have the stage that their entry point shows")
        shader.stage = seen
    # Visual Studio offers no mesh stages, and FXC no libraries. Only an attribute gives one of these.
    elif seen not in ("", "vs", "ps", shader.stage) and shader.stage != "lib":
        draft.note(
            "the attributes of these show another stage than the project names, and were followed",
            shader.source,
        )
        shader.stage = seen


def _move_from_fxc(shader: Shader, draft: Draft) -> None:
    draft.note("these used FXC, and now use shader model 6, which Direct3D 11 cannot load", shader.source)
    # DXC takes -Gec to mean HLSL 2016, and refuses it with any later version.
    if not any(flag.startswith(("-HV", "-Gec")) for flag in shader.flags):
        draft.note("code that was written for FXC is compiled with -HV 2018")
        shader.flags += FXC_LANGUAGE
    if "-Gfa" in shader.flags and not any("resources" in flag for flag in shader.flags):
        draft.note("these options and metadata are left out", "-Gfa")  # DXC needs -all-resources-bound for it
        shader.flags.remove("-Gfa")
