"""Fill in a target's `output` and `variable` templates for one variant."""

import hashlib
import posixpath
import re
from collections.abc import Mapping
from functools import cache

from dxbuild.project.model import Target

_FIELD = re.compile(r"\{\{|\}\}|\{([^{}]*)\}")
_FIXED_FIELDS = ("name", "stem", "entry", "profile", "format", "ext")
ENDINGS = {"dxil": ".dxil", "spirv": ".spv"}
_SUFFIX: tuple[str, Mapping[str, str]] = ("", {})  # {variant}, among the fields of axes
_LONGEST_VARIANT = 120


class Template:
    """The template of the manifest's `key`, with all but the variant's fields filled in."""

    def __init__(self, key: str, text: str, target: Target, format: str) -> None:
        pattern, fields = _parse(text)
        self._axes: list[tuple[str, Mapping[str, str]]] = []  # the fields that are left, with their labels
        texts = []
        for field in fields:
            if field in target.axes:
                self._axes.append((field, target.labels.get(field, {})))
            elif field == "variant":
                self._axes.append(_SUFFIX)
            elif field in _FIXED_FIELDS:
                texts.append(_fixed_field(field, target, format).replace("%", "%%"))
                continue
            else:
                known = [*_FIXED_FIELDS, "variant", *target.axes]
                raise target.place.at(key).unknown("field", field, known, f" in `{key}`")
            texts.append("%s")
        self._pattern = pattern % tuple(texts)
        self._has_only_suffix = self._axes == [_SUFFIX]

    def fill(self, variant: Mapping[str, str], suffix: str) -> str:
        """`suffix` is `suffix_of(variant)`, which a caller with many variants has at hand."""
        if self._has_only_suffix:
            return self._pattern % suffix
        texts = []
        for axis, labels in self._axes:
            value = variant.get(axis, "")
            if not axis:
                texts.append(suffix)
            else:
                texts.append(labels[value] if value in labels else _escaped(value))
        return self._pattern % tuple(texts)


def suffix_of(variant: Mapping[str, str]) -> str:
    return shortened(["".join(piece_of(axis, value) for axis, value in variant.items())])[0]


def piece_of(axis: str, value: str) -> str:
    """Return what one axis adds to {variant}."""
    return f".{_escaped(axis)}-{_escaped(value)}"


def shortened(suffixes: list[str]) -> list[str]:
    return [
        suffix if len(suffix) <= _LONGEST_VARIANT else "." + hashlib.sha256(suffix.encode()).hexdigest()[:16]
        for suffix in suffixes
    ]


def _fixed_field(field: str, target: Target, format: str) -> str:
    if field == "stem":
        return posixpath.splitext(posixpath.basename(target.source))[0] if target.source else target.name
    if field == "ext":
        return ".rootsig" if target.kind == "rootsig" else ENDINGS[format]
    return {"name": target.name, "entry": target.entry, "profile": target.profile, "format": format}[field]


@cache
def _parse(text: str) -> tuple[str, tuple[str, ...]]:
    """Return a template as a pattern for the % operator, and its fields."""
    fields = []

    def replace(found: re.Match[str]) -> str:
        if found[1] is None:
            return found[0][0]
        fields.append(found[1])
        return "%s"

    # One % operation fills in the fixed fields and a second the variant's, so a literal % is doubled twice.
    return _FIELD.sub(replace, text.replace("%", "%%%%")), tuple(fields)


@cache
def _escaped(value: str) -> str:
    """Write each character that could trouble a file system or a shell as _XX."""
    return re.sub(r"[^\w.+-]|\.$", lambda found: "_" + found[0].encode().hex().upper(), value, flags=re.A)
