"""Check the templates by which a plugin's options name its files."""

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


def for_format(name: str, format: str, template: str, suffix: str = ".spirv") -> str:
    """Put `suffix` before the extension of SPIR-V's `name`, unless its `template` tells the formats apart."""
    if format == "spirv" and "{format}" not in template:
        return suffix.join(posixpath.splitext(name))
    return name
