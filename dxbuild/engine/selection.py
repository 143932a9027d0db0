"""Which steps a build is about: those that it is asked for, and those that a save reaches."""

from collections.abc import Iterable
from functools import cached_property

from dxbuild.engine.state.records import Record, Records
from dxbuild.graph.model import Step
from dxbuild.graph.plan import Plan


class Selection:
    """The steps of some targets, and all that those need. A session keeps it from one build to the next."""

    def __init__(self, plan: Plan, targets: tuple[str, ...]) -> None:
        self.plan, self.targets = plan, targets
        self.asked = plan.select(targets)
        self.needed = plan.with_needs(self.asked)

    def __contains__(self, name: str) -> bool:
        return name in self._names

    def around(self, names: set[str]) -> list[Step]:
        """Return the needed steps among `names`, with their users and what those need, needs first."""
        plan = self.plan
        if names and plan.used:
            return plan.with_needs(plan.with_users(names, self.needed))
        return [plan.steps[name] for name in sorted(names & self._names)]

    @cached_property
    def _names(self) -> set[str]:
        return {step.name for step in self.needed}


class SaveIndex:
    """Steps by what they read, so that a save costs no more in a large project. Builds pass it on."""

    def __init__(self, plan: Plan, records: Records) -> None:
        self._plan, self._records = plan, records
        self._by_input_set: dict[bytes, set[str]] | None = None

    def steps_on(self, input_sets: Iterable[bytes]) -> set[str]:
        """Return the steps whose records rest on one of `input_sets`."""
        if self._by_input_set is None:
            self._by_input_set = {}
            for record in self._records.by_name.values():
                self.replace(None, record)
        return set().union(*(self._by_input_set.get(id, ()) for id in input_sets))

    def steps_of(self, sources: Iterable[str]) -> set[str]:
        """Return the steps whose own source is one of `sources`."""
        return set().union(*(self._by_source.get(source, ()) for source in sources))

    def replace(self, old: Record | None, new: Record) -> None:
        """Hear that a step has a new record."""
        index = self._by_input_set
        if index is None:
            return
        for id in {old.inputs, old.plugin_inputs} & index.keys() if old else ():
            index[id].discard(new.name)
            if not index[id]:
                del index[id]
        for id in filter(None, (new.inputs, new.plugin_inputs)):
            index.setdefault(id, set()).add(new.name)

    @cached_property
    def _by_source(self) -> dict[str | None, list[str]]:
        found: dict[str | None, list[str]] = {}
        for name, step in self._plan.steps.items():
            found.setdefault(step.target.source, []).append(name)
        return found
