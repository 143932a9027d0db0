"""Make a source and a target from each material description that artists save."""

import json
from dataclasses import dataclass
from pathlib import PurePosixPath

import dxbuild


@dataclass
class Options:
    template: str
    descriptions: str
    profile: str = "ps_6_0"


@dxbuild.hookimpl
def dxbuild_options():
    return Options


@dxbuild.hookimpl
def dxbuild_configure(project, options):
    for path in project.glob(options.descriptions):
        try:
            material = json.loads(project.read(path))
        except json.JSONDecodeError as error:
            project.error(error.msg, file=path, line=error.lineno)
            continue
        name, albedo = PurePosixPath(path).stem, ", ".join(str(float(value)) for value in material["albedo"])
        text = f'static const float3 albedo = float3({albedo});\n#include "{options.template}"\n'
        project.add_target(
            "shader",
            name,
            source=project.generate(f"{name}.hlsl", text),
            include=["."],
            profile=options.profile,
            permutations={feature: [False, True] for feature in material["features"]},
        )
