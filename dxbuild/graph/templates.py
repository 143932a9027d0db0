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
    """The template of the manifest's `key`, with all but the variant's fields filled in."""

    def __init__(self, key: str, text: str, target: Target, format: str) -> None:
        self._labels = target.labels
        self._axes: list[str] = []  # one for each field that is left; "" is {variant}
        fixed = _fixed_fields(target, format)

        def fill(found: re.Match[str]) -> str:
            field = found[1]
            if field is None:
                return found[0][0]
            if field in target.axes or field == "variant":
                self._axes.append(field if field in target.axes else "")
                return "%s"
            if field not in fixed:
                known = [*fixed, "variant", *target.axes]
                raise target.place.at(key).unknown("field", field, known, f" in `{key}`")
            return fixed[field].replace("%", "%%")

        self._pattern = _FIELD.sub(fill, text.replace("%", "%%"))
        self._has_only_suffix = self._axes == [""]

    def fill(self, variant: Mapping[str, str], suffix: str) -> str:
        """`suffix` is `suffix_of(variant)`, which a caller with many variants has at hand."""
        if self._has_only_suffix:
            return self._pattern % suffix
        return self._pattern % tuple([self._label(axis, variant) if axis else suffix for axis in self._axes])

    def _label(self, axis: str, variant: Mapping[str, str]) -> str:
        value = variant.get(axis, "")
        if axis in self._labels and value in self._labels[axis]:
            return self._labels[axis][value]
        return _escaped(value)


def suffix_of(variant: Mapping[str, str]) -> str:
    return shortened("".join(piece_of(axis, value) for axis, value in variant.items()))


def piece_of(axis: str, value: str) -> str:
    """Return what one axis adds to {variant}."""
    return f".{_escaped(axis)}-{_escaped(value)}"


def shortened(suffix: str) -> str:
    if len(suffix) > _LONGEST_VARIANT:
        return "." + hashlib.sha256(suffix.encode()).hexdigest()[:16]
    return suffix


def _fixed_fields(target: Target, format: str) -> dict[str, str]:
    stem = posixpath.splitext(posixpath.basename(target.source))[0] if target.source else target.name
    ending = ".spv" if format == "spirv" else ".dxil"
    return {
        "name": target.name,
        "stem": stem,
        "entry": target.entry,
        "profile": target.profile,
        "format": format,
        "ext": ".rootsig" if target.kind == "rootsig" else ending,
    }


@cache
def _escaped(value: str) -> str:
    """Write each character that could trouble a file system or a shell as _XX."""
    return re.sub(r"[^\w.+-]|\.$", lambda found: "_" + found[0].encode().hex().upper(), value, flags=re.A)
