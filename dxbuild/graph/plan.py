"""Expand a project's targets into steps: one for each variant and format."""

import itertools
import posixpath
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from dxbuild.errors import UsageError, did_you_mean
from dxbuild.files import names
from dxbuild.graph.axes import Shape, find_shapes
from dxbuild.graph.targets import TargetGraph, excludes
from dxbuild.graph.templates import Template, suffix_of
from dxbuild.project.defaults import for_linking
from dxbuild.project.model import Project, Target, Text

if TYPE_CHECKING:
    from dxbuild.graph.steps import StepGraph

Keep = Callable[[Target, Mapping[str, str]], bool]
_Index = dict[str, dict[frozenset[tuple[str, Text]], "Step"]]


Role = Literal["library", "rootsig", "shader"]


class Need(NamedTuple):
    """A step that has to be up to date first, and what it is to the step that needs it."""

    role: Role
    step: "Step"


class Step(Struct, frozen=True, eq=False, gc=False):
    """One output to make. `name` is its path in the config's folder."""

    name: str
    target: Target
    variant: dict[str, str]  # the axes that are defined
    format: str
    needs: tuple[Need, ...] = ()
    sources: "tuple[Step, ...]" = ()  # a link's libraries; a link from source does not need them built

    @property
    def kind(self) -> str:
        """How the step is made: "compile", "link", "prebuilt" or "collect"."""
        if self.target.kind in ("link", "collect"):
            return self.target.kind
        return "prebuilt" if self.target.prebuilt else "compile"

    @property
    def defines(self) -> dict[str, str]:
        """The macros that the variant adds to its target's."""
        if named := self.target.named_axes:
            return {axis: value for axis, value in self.variant.items() if axis not in named}
        return self.variant

    def needed(self, role: Role) -> "list[Step]":
        return [need.step for need in self.needs if need.role == role]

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
        links = [step for step in self.steps.values() if step.sources] if self.used else []
        # Libraries that only links from source take are built only when asked for by name.
        self.on_request = {library.target.name for link in links for library in link.sources}
        self.on_request -= {need.step.target.name for link in links for need in link.needs}

    def select(self, patterns: Sequence[str]) -> list[Step]:
        """Return the steps of the targets that `patterns` name; all steps if there is no pattern."""
        targets = self.project.targets
        chosen = set() if patterns else targets.keys() - self.on_request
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
        if self.used and len(wanted) < len(self.steps):
            wanted |= self._graph.needed_by(wanted)
        return [step for name, step in self.steps.items() if name in wanted]

    def with_users(self, names: set[str], among: Sequence[Step]) -> list[Step]:
        """Return the steps of `among` that are in `names` or need one that is."""
        reached = names | self._graph.users_of(names) if self.used and names else names
        return [step for step in among if step.name in reached]

    def chain_lengths(self, steps: Sequence[Step], cost: Callable[[Step], float]) -> dict[str, float]:
        """Return for each of `steps` the time from its start to the end of all of them that wait for it."""
        costs = {step.name: cost(step) for step in steps}
        return self._graph.chain_lengths(costs) if self.used and costs else costs

    @cached_property
    def _graph(self) -> "StepGraph":
        from dxbuild.graph.steps import StepGraph

        return StepGraph((step.name, need.step.name) for step in self.steps.values() for need in step.needs)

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
                by_linker = format == "dxil" and target.method != "source"
                needs = tuple(Need("library", each) for each in libraries) if libraries and by_linker else ()
                if target.rootsig and format == "dxil":
                    needs += (Need("rootsig", _rootsig(target, values, index)),)
                step = Step(template.fill(variant, suffix), target, variant, format, needs, libraries)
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
