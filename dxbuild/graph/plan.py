"""Expand a project's targets into steps: one for each variant and format."""

import itertools
import posixpath
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from dxbuild.errors import UsageError, did_you_mean
from dxbuild.files import names
from dxbuild.graph.axes import Shape, find_shapes
from dxbuild.graph.targets import TargetGraph, excludes
from dxbuild.graph.templates import Template, suffix_of
from dxbuild.project.defaults import for_linking
from dxbuild.project.model import Project, Target, Text

Keep = Callable[[Target, Mapping[str, str]], bool]
_Index = dict[str, dict[frozenset[tuple[str, Text]], "Step"]]


class Step(Struct, frozen=True, eq=False, gc=False):
    """One output to make. `name` is its path in the config's folder."""

    name: str
    target: Target
    variant: dict[str, str]  # the axes that are defined
    format: str
    libraries: "tuple[Step, ...]" = ()
    rootsig: "Step | None" = None

    @property
    def needs(self) -> "tuple[Step, ...]":
        return (*self.libraries, self.rootsig) if self.rootsig else self.libraries

    @property
    def label(self) -> str:
        details = [f"{axis}={value}" for axis, value in self.variant.items()]
        details += ["SPIR-V"] if self.format == "spirv" else []
        return f"{self.target.name} ({', '.join(details)})" if details else self.target.name

    @property
    def variable(self) -> str | None:
        target = self.target
        if target.variable is None:
            return None
        axes = [*target.axes, *self.variant]
        return Template("variable", target.variable, target, self.format, axes).fill(
            self.variant, suffix_of(self.variant)
        )


class Plan:
    """Every step of a project. A step comes after the steps that it needs."""

    def __init__(self, project: Project, keep: Keep | None = None) -> None:
        self.project = project
        graph = TargetGraph(project.targets)
        shapes = find_shapes(project.targets, graph)
        self.needs = graph.needs
        self.used = {name for needs in graph.needs.values() for name in needs}
        self.by_target: dict[str, list[Step]] = {name: [] for name in project.targets}
        self.steps: dict[str, Step] = {}
        self.by_folded_name: dict[str, Step] = {}
        index: _Index = {name: {} for name in self.used}
        for name in graph.order:
            target = project.targets[name]
            if target.kind == "library" and name in self.used:
                target = replace(target, flags={**target.flags, "dxil": for_linking(target.flags["dxil"])})
            for step in _expand(target, shapes[name], index, keep):
                self._add(step)
        self._check_folders()

    def select(self, patterns: Sequence[str]) -> list[Step]:
        """Return the steps of the targets that `patterns` name; all steps if there is no pattern."""
        targets = self.project.targets
        chosen = set() if patterns else set(targets)
        for pattern in patterns:
            found = [name for name, target in targets.items() if matches(target, [pattern])]
            if not found and (configs := self.project.elsewhere.get(pattern)):
                message = f"the config {self.project.config} does not build '{pattern}'"
                raise UsageError(message, remedy=f"add --config {' or '.join(configs)}")
            if not found:
                known = [*targets, *(target.group for target in targets.values())]
                remedy = did_you_mean(pattern, known) or "`dxbuild list` shows the targets"
                raise UsageError(f"unknown target '{pattern}'", remedy=remedy)
            chosen.update(found)
        return [step for name, steps in self.by_target.items() if name in chosen for step in steps]

    def with_needs(self, steps: Iterable[Step]) -> list[Step]:
        """Return `steps` and all that they need, in the plan's order."""
        wanted = {step.name for step in steps}
        for step in reversed(self.steps.values()) if self.used else ():
            if step.name in wanted:
                wanted.update(need.name for need in step.needs)
        return [step for name, step in self.steps.items() if name in wanted]

    def with_users(self, names: set[str], among: Sequence[Step]) -> list[Step]:
        """Return the steps of `among` that are in `names` or need one that is."""
        reached = set(names)
        for step in among if self.used and names else ():
            if (step.libraries or step.rootsig) and any(need.name in reached for need in step.needs):
                reached.add(step.name)
        return [step for step in among if step.name in reached]

    def _add(self, step: Step) -> None:
        if fault := names.fault_in(step.name):
            raise step.target.place.at("output").error(
                f"{step.label} cannot be written as '{step.name}': {fault}", "rename it, or set `output`"
            )
        if (other := self.by_folded_name.setdefault(step.name.casefold(), step)) is not step:
            aside = "" if other.name == step.name else ", letter case aside"
            raise step.target.place.at("output").error(
                f"{other.label} and {step.label} would both write '{step.name}'{aside}",
                "rename one, or set an `output` with {name}, {variant} and {ext} in it",
            )
        self.steps[step.name] = step
        self.by_target[step.target.name].append(step)

    def _check_folders(self) -> None:
        for folder in {name.rpartition("/")[0] for name in self.by_folded_name}:
            while folder:
                if step := self.by_folded_name.get(folder):
                    raise step.target.place.at("output").error(
                        f"'{step.name}' would be both the output of {step.label} and a folder", "set `output`"
                    )
                folder = posixpath.dirname(folder)


def matches(target: Target, patterns: Iterable[str]) -> bool:
    """Say whether a pattern is the name of `target` or of its table, or a wildcard that fits one."""
    return any(
        pattern in (target.name, target.group)
        or (
            names.is_glob(pattern)
            and any(map(names.glob_pattern(pattern).fullmatch, (target.name, target.group)))
        )
        for pattern in patterns
    )


def _expand(target: Target, shapes: list[Shape], index: _Index, keep: Keep | None) -> Iterator[Step]:
    axes = list({axis: None for shape in shapes for axis in shape.axes})
    templates = {format: Template("output", target.output, target, format, axes) for format in target.flags}
    if target.variable:
        Template("variable", target.variable, target, "dxil", list(target.axes))
    for shape in shapes:
        for values, variant, suffix in _variants(tuple(shape.axes.items())):
            if target.exclude and any(excludes(rule, values) for rule in target.exclude):
                continue
            libraries = _libraries(shape, values, index) if shape.inputs else ()
            if libraries is None or (keep and not keep(target, variant)):
                continue
            for format, template in templates.items():
                rootsig = _rootsig(target, values, index) if target.rootsig and format == "dxil" else None
                step = Step(template.fill(variant, suffix), target, variant, format, libraries, rootsig)
                if target.name in index and format == "dxil":
                    index[target.name][frozenset(values.items())] = step
                yield step


@lru_cache(maxsize=1)  # the targets of a glob have the same axes, and follow each other
def _variants(
    axes: tuple[tuple[str, tuple[Text, ...]], ...],
) -> list[tuple[dict[str, Text], dict[str, str], str]]:
    """Return each combination of values, those of them that are defined, and their part of a file name."""
    rows = []
    for combination in itertools.product(*(values for _, values in axes)):
        values = dict(zip(dict(axes), combination, strict=True))
        variant = {axis: value for axis, value in values.items() if value is not None}
        rows.append((values, variant, suffix_of(variant)))
    return rows


def _libraries(shape: Shape, values: dict[str, Text], index: _Index) -> tuple[Step, ...] | None:
    """A link has no variant that one of its libraries has left out."""
    found = [index[name].get(frozenset((axis, values[axis]) for axis in own)) for name, own in shape.inputs]
    return None if None in found else tuple(filter(None, found))


def _rootsig(target: Target, values: dict[str, Text], index: _Index) -> Step:
    variants = index[target.rootsig or ""]
    axes = [axis for axis, _ in next(iter(variants), ())]
    if step := variants.get(frozenset((axis, values.get(axis)) for axis in axes)):
        return step
    raise target.place.at("rootsig").error(
        f"the root signature '{target.rootsig}' has no variant for some of '{target.name}'",
        f"give '{target.name}' the same values for {', '.join(sorted(axes))}",
    )
