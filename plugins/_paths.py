"""Name a plugin's files after the shader that they belong to, by a template among its options."""

import posixpath
import re
from collections.abc import Sequence

import dxbuild

SHADER_FIELDS = ("path", "stem", "target", "format")
TARGET_FIELDS = ("stem", "target")
_FIELD = re.compile(r"\{([^{}]*)\}")


def check(option: str, template: str, fields: Sequence[str] = SHADER_FIELDS) -> None:
    if posixpath.normpath(template.replace("\\", "/")).startswith(("/", "../")):
        raise dxbuild.DxbuildError(f"`{option}` leads out of the config's folder", remedy="name a file in it")
    for field in _FIELD.findall(template):
        if field not in fields:
            raise dxbuild.DxbuildError(
                f"unknown field '{field}' in `{option}`",
                remedy=f"use {', '.join(f'{{{known}}}' for known in fields)}",
            )


def fill(template: str, shader: dxbuild.Step | dxbuild.BuiltShader) -> str:
    values = {
        # An output without an extension may end in a variant, such as .BIAS-0.5.
        "path": re.sub(r"\.[A-Za-z]\w*$", "", shader.path),
        "stem": posixpath.splitext(posixpath.basename(shader.source))[0] if shader.source else shader.target,
        "target": shader.target,
        "format": shader.format,
    }
    return posixpath.normpath(_FIELD.sub(lambda found: values[found[1]], template).replace("\\", "/"))


def fill_for_format(template: str, step: dxbuild.Step) -> str:
    """Like `fill`, for a file that both formats have. SPIR-V's gets `.spirv`, unless the template tells."""
    path = fill(template, step)
    if step.format == "spirv" and "{format}" not in template:
        return ".spirv".join(posixpath.splitext(path))
    return path
