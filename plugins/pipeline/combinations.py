"""Find the interfaces that meet in some pipeline, without listing the pipelines.

Variants meet if they agree on the axes that their targets share. So each stage is first reduced to its
distinct interfaces for each value of the shared axes, and the stages are joined on those values alone.
"""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import dxbuild

from .interface import Interface, Note, read_note
from .selectors import Selector

_STAGES = ("Amplification", "Mesh", "Vertex", "Hull", "Domain", "Geometry", "Pixel", "Compute")
_NEEDS = {"Amplification": "Mesh", "Hull": "Domain", "Domain": "Hull"}
_WITH_MESH = {"Amplification", "Mesh", "Pixel"}


class Variant(NamedTuple):
    """A shader that stands for all the variants with its interface and root signature."""

    shader: dxbuild.BuiltShader
    interface: Interface
    root: str | None


class Combination(NamedTuple):
    """Any one variant from each of `stages` makes a pipeline, with any one of `rootsigs` if there are any."""

    stages: list[list[Variant]]  # in the order in which they run
    rootsigs: dict[str, dxbuild.BuiltShader]  # by digest


_Values = tuple[str | None, ...]
_Distinct = dict[Note, dxbuild.BuiltShader]


class _Group:
    """The chosen shaders of one target that have one stage and one format."""

    def __init__(self, axes: Sequence[str], shaders: list[dxbuild.BuiltShader]) -> None:
        self.target = shaders[0].target
        self._shaders = shaders
        # The entry point tells stages apart, and says nothing of which belong together.
        self.values = {
            axis: {shader.variant.get(axis) for shader in shaders} for axis in axes if axis != "entry"
        }
        self._reduced: dict[tuple[str, ...], dict[_Values, _Distinct]] = {}

    def reduced(self, axes: tuple[str, ...]) -> dict[_Values, _Distinct]:
        """Return the distinct interfaces for each choice of values for `axes`."""
        if axes not in self._reduced:
            by_values = self._reduced[axes] = {}
            for shader in self._shaders:
                distinct = by_values.setdefault(tuple(map(shader.variant.get, axes)), {})
                distinct.setdefault(read_note(shader.note), shader)
        return self._reduced[axes]


def find_combinations(
    build: dxbuild.Build, stages: list[Selector], rootsig: Selector | None
) -> Iterator[Combination]:
    built = [selector for selector in stages if selector.select(build)]
    if rootsig and not rootsig.select(build):
        rootsig = None
    by_format = _group_by_format(build, built)
    needed = {stage for groups in by_format.values() for stage in groups}
    try:
        _check_stages(needed)
    except dxbuild.DxbuildError:
        if len(built) == len(stages):
            raise
        return  # this build has left out a stage that the rest cannot do without
    if not built:
        return
    is_any = False
    for format, by_stage in by_format.items():
        if by_stage.keys() != needed:
            continue
        slots = [by_stage[stage] for stage in _STAGES if stage in by_stage]
        if rootsig and format == "dxil":
            slots.append(_root_groups(build, rootsig))
        for groups in product(*slots):
            for row in _join(groups):
                is_any = True
                yield _combination(row[: len(needed)], row[len(needed) :])
    if not is_any:
        raise dxbuild.DxbuildError(
            "no variants of the stages agree on their format and their shared axes, so nothing is checked",
            remedy="give the stages the same `formats`, and look at their `exclude`",
        )


def _group_by_format(build: dxbuild.Build, stages: list[Selector]) -> dict[str, dict[str, list[_Group]]]:
    """Return the groups by format and stage. Groups of one stage are alternatives."""
    chosen: dict[tuple[str, str, str], dict[str, dxbuild.BuiltShader]] = {}
    for selector in stages:
        found = False
        for shader in selector.select(build):
            interface = shader.note and read_note(shader.note).interface
            if interface and interface.stage in _STAGES:
                found = True
                chosen.setdefault((shader.format, interface.stage, shader.target), {})[shader.path] = shader
        if not found:
            raise dxbuild.DxbuildError(
                f"'{selector.text}' is not a stage of a pipeline",
                remedy="name a library's link instead, and a root signature as `rootsig`",
            )
    by_format: dict[str, dict[str, list[_Group]]] = {}
    for (format, stage, target), shaders in chosen.items():
        group = _Group(list(build.axes[target]), list(shaders.values()))
        by_format.setdefault(format, {}).setdefault(stage, []).append(group)
    return by_format


def _root_groups(build: dxbuild.Build, rootsig: Selector) -> list[_Group]:
    by_target: dict[str, list[dxbuild.BuiltShader]] = {}
    for shader in rootsig.select(build):
        if shader.kind != "rootsig":
            raise dxbuild.DxbuildError(
                f"'{shader.target}' is not a root signature", remedy="name a [rootsig] target as `rootsig`"
            )
        by_target.setdefault(shader.target, []).append(shader)
    return [_Group(list(build.axes[target]), shaders) for target, shaders in by_target.items()]


def _check_stages(stages: set[str]) -> None:
    remedy = "give each kind of pipeline a table of its own, with all of its stages"
    for stage, partner in _NEEDS.items():
        if stage in stages and partner not in stages:
            raise dxbuild.DxbuildError(
                f"the {stage.lower()} stage needs a {partner.lower()} stage", remedy=remedy
            )
    for stage, allowed in {"Compute": {"Compute"}, "Mesh": _WITH_MESH}.items():
        if stage in stages and (others := stages - allowed):
            raise dxbuild.DxbuildError(
                f"no pipeline has both a {stage.lower()} and a {min(others).lower()} stage", remedy=remedy
            )


def _shared_axes(groups: Sequence[_Group]) -> set[str]:
    """An axis with no value in common is not shared: like `entry`, it is what tells the stages apart."""
    offered: dict[str, list[set[str | None]]] = {}
    for group in groups:
        for axis, values in group.values.items():
            offered.setdefault(axis, []).append(values)
    return {axis for axis, sets in offered.items() if len(sets) > 1 and set.intersection(*sets)}


def _join(groups: Sequence[_Group]) -> Iterator[list[_Distinct]]:
    """Yield each distinct row of interfaces, one set for each group, whose variants agree."""
    shared, bound = _shared_axes(groups), set[str]()
    rows: list[tuple[dict[str, str | None], list[_Distinct]]] = [({}, [])]
    for group in groups:
        old = tuple(axis for axis in group.values if axis in bound)
        new = tuple(axis for axis in group.values if axis in shared and axis not in bound)
        matching: dict[_Values, list[tuple[dict[str, str | None], _Distinct]]] = {}
        for values, distinct in group.reduced(old + new).items():
            added = dict(zip(new, values[len(old) :], strict=True))
            matching.setdefault(values[: len(old)], []).append((added, distinct))
        rows = [
            (chosen | added, [*row, distinct])
            for chosen, row in rows
            for added, distinct in matching.get(tuple(chosen[axis] for axis in old), ())
        ]
        bound.update(new)
    seen = set()
    for _, row in rows:
        if (key := tuple(map(frozenset, row))) not in seen:
            seen.add(key)
            yield row


def _combination(stages: list[_Distinct], rootsigs: list[_Distinct]) -> Combination:
    return Combination(
        stages=[
            [Variant(shader, note.interface, note.root) for note, shader in stage.items() if note.interface]
            for stage in stages
        ],
        rootsigs={note.root: shader for each in rootsigs for note, shader in each.items() if note.root},
    )
