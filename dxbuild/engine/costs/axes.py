"""Find the axes, and the values of an axis, that never change a target's output."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec.structs import replace

from dxbuild.diagnostics import Diagnostic
from dxbuild.engine.state.records import Records
from dxbuild.engine.workspace import Workspace
from dxbuild.errors import DxbuildError
from dxbuild.graph.plan import Step

NOT_DEFINED = "false"  # as the manifest writes it


def equal_values(steps: Sequence[Step], records: Records, axis: str) -> list[list[str]]:
    """Group the values of `axis` that give equal outputs, whatever the other axes are.

    `steps` are built variants of one table. One group of several values means that the axis changes nothing.
    """
    by_value: dict[str, dict[object, bytes]] = {}
    for step in steps:
        others = step.target.name, step.format, *(item for item in step.variant.items() if item[0] != axis)
        outputs = by_value.setdefault(step.variant.get(axis, NOT_DEFINED), {})
        outputs[others] = records.by_name[step.name].outputs[0][1]
    if _all_agree(list(by_value.values())):
        return [list(by_value)]
    groups: dict[frozenset[tuple[object, bytes]], list[str]] = {}
    for value, outputs in by_value.items():
        groups.setdefault(frozenset(outputs.items()), []).append(value)
    return list(groups.values())


def _all_agree(by_value: list[dict[object, bytes]]) -> bool:
    """`exclude` may leave each value other variants, so only those that two values share can be compared."""
    first: dict[object, bytes] = {}
    for outputs in by_value:
        if first and first.keys().isdisjoint(outputs):
            return False
        if any(first.setdefault(others, output) != output for others, output in outputs.items()):
            return False
    return True


def unused_axis_warnings(workspace: Workspace, records: Records, good: set[str]) -> Iterator[Diagnostic]:
    """Warn of each axis that no source of its table mentions, and that changes nothing: a typo, as a rule."""
    tables: dict[str, list[Step]] = {}
    for name, target in workspace.project.targets.items():
        if target.axes and target.kind != "link":
            tables.setdefault(target.group, []).extend(workspace.plan.by_target[name])
    texts: dict[str, bytes] = {}
    for table, steps in tables.items():
        if not steps or not good.issuperset([step.name for step in steps]):
            continue
        target = steps[0].target
        for axis, values in target.axes.items():
            if len(values) < 2 or axis in target.named_axes or _first_pair_differs(steps, records, axis):
                continue
            if (
                _is_mentioned(axis, steps, workspace, records, texts)
                or len(equal_values(steps, records, axis)) > 1
            ):
                continue
            found = target.place.at("permutations", axis).error(
                f"no source of '{table}' mentions the axis {axis}, and its values give equal shaders",
                "check its spelling, or remove it",
            )
            yield replace(Diagnostic.of(found), severity="warning")


def _first_pair_differs(steps: Sequence[Step], records: Records, axis: str) -> bool:
    """Most axes are cleared by one comparison, so a build does not have to look at every variant."""
    first = steps[0]
    axes = list(first.target.axes)
    stride = len(first.target.flags) * math.prod(
        len(first.target.axes[a]) for a in axes[axes.index(axis) + 1 :]
    )
    if stride >= len(steps):
        return False
    other = steps[stride]
    same_but_axis = {**first.variant, axis: ""} == {**other.variant, axis: ""}
    if not (same_but_axis and (other.target.name, other.format) == (first.target.name, first.format)):
        return False
    return records.by_name[first.name].product != records.by_name[other.name].product


def _is_mentioned(
    axis: str, steps: Sequence[Step], workspace: Workspace, records: Records, texts: dict[str, bytes]
) -> bool:
    """`texts` keeps what has been read. A define's value may name the axis too."""
    if any(axis in text for text in steps[0].target.defines.values()):
        return True
    word, seen = axis.partition("(")[0].encode(), set()
    for step in steps:
        if (input_set := records.by_name[step.name].inputs) in seen:
            continue
        seen.add(input_set)
        for read in records.input_sets[input_set]:
            if read.digest and read.name not in texts:
                with suppress(DxbuildError):
                    file = workspace.files.read(read.name)
                    # Without its NULs, UTF-16 reads as ASCII does.
                    texts[read.name] = file.data.replace(b"\0", b"") if file else b""
            if word in texts.get(read.name, b""):
                return True
    return False
