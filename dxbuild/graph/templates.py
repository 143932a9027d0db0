"""Fill in a target's `output` and `variable` templates for one variant."""

import hashlib
import posixpath
import re
from collections.abc import Mapping
from functools import cache

from dxbuild.project.model import Target

_FIELD = re.compile(r"\{\{|\}\}|\{([^{}]*)\}")
_LONGEST_VARIANT = 120


class Template:
    """A template with all but the variant's fields filled in."""

    def __init__(self, key: str, text: str, target: Target, format: str, axes: list[str]) -> None:
        fixed = {
            "name": target.name,
            "stem": posixpath.splitext(posixpath.basename(target.source))[0]
            if target.source
            else target.name,
            "entry": target.entry,
            "profile": target.profile,
            "format": format,
            "ext": ".rootsig" if target.kind == "rootsig" else ".spv" if format == "spirv" else ".dxil",
        }
        self._fields: list[str] = []

        def fill(found: re.Match[str]) -> str:
            field = found[1]
            if field is None:
                return found[0][0]
            if field in axes or field == "variant":
                self._fields.append(field if field in axes else "")
                return "%s"
            if field not in fixed:
                raise target.place.at(key).unknown("field", field, [*fixed, "variant", *axes], f" in `{key}`")
            return fixed[field].replace("%", "%%")

        self._pattern = _FIELD.sub(fill, text.replace("%", "%%"))

    def fill(self, variant: Mapping[str, str], suffix: str) -> str:
        values = [_escaped(variant.get(axis, "")) if axis else suffix for axis in self._fields]
        return self._pattern % tuple(values)


def suffix_of(variant: Mapping[str, str]) -> str:
    suffix = "".join(map(_piece, variant.items()))
    if len(suffix) > _LONGEST_VARIANT:
        return "." + hashlib.sha256(suffix.encode()).hexdigest()[:16]
    return suffix


@cache
def _piece(setting: tuple[str, str]) -> str:
    return f".{_escaped(setting[0])}-{_escaped(setting[1])}"


def _escaped(value: str) -> str:
    """Write each character that could trouble a file system or a shell as _XX."""
    return re.sub(r"[^\w.+-]|\.$", lambda found: "_" + found[0].encode().hex().upper(), value, flags=re.A)
