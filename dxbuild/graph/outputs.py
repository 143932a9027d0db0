"""Refuse outputs that could not be written on every system, or not all at once."""

import posixpath
from collections.abc import Mapping, Sequence

from dxbuild.errors import ManifestError
from dxbuild.files import names
from dxbuild.graph.model import Step


def check_outputs(steps: Sequence[Step], by_folded_name: Mapping[str, Step]) -> None:
    for step in steps:
        if fault := names.fault_in(step.name):
            raise _error(
                step,
                f"{step.label} cannot be written as '{step.name}': {fault}",
                "rename it, or set `output`",
            )
    if len(by_folded_name) < len(steps):
        _refuse_twins(steps)
    for folder in {name.rpartition("/")[0] for name in by_folded_name}:
        while folder:
            if file := by_folded_name.get(folder):
                message = f"'{file.name}' would be both the output of {file.label} and a folder"
                raise _error(file, message, "set `output`")
            folder = posixpath.dirname(folder)


def _refuse_twins(steps: Sequence[Step]) -> None:
    seen: dict[str, Step] = {}
    for step in steps:
        if (other := seen.setdefault(step.name.casefold(), step)) is not step:
            aside = "" if other.name == step.name else ", letter case aside"
            message = f"{other.label} and {step.label} would both write '{step.name}'{aside}"
            raise _error(step, message, _remedy(step, other))


def _remedy(step: Step, other: Step) -> str:
    if step.target.name != other.target.name:
        return "rename one, or set an `output` with {name}, {variant} and {ext} in it"
    differing = [axis for axis in step.target.axes if step.variant.get(axis) != other.variant.get(axis)]
    if not differing:
        return "put {ext} or {format} in `output`"
    if any(f"{{{axis}}}" in step.target.output for axis in differing):
        return "give the two values other labels, or put {variant} in `output`"
    return f"put {{{differing[0]}}} or {{variant}} in `output`"


def _error(step: Step, message: str, remedy: str) -> ManifestError:
    return step.target.place.at("output").error(message, remedy)
