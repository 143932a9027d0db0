"""Decide whether a step's record still holds, and say why not.

Runs nothing and writes nothing: `schedule` orders the steps, and `state` stores the records.
"""

import hashlib
import importlib
from collections.abc import Iterable, Iterator
from functools import cached_property

from dxbuild import __version__
from dxbuild.cache import results
from dxbuild.engine.freshness import reasons
from dxbuild.engine.freshness.commands import Commands
from dxbuild.engine.freshness.reasons import Reason, Why
from dxbuild.engine.state.outputs import Outputs
from dxbuild.engine.state.records import Record, Records
from dxbuild.engine.workspace import Workspace
from dxbuild.files.inputs import Inputs, inputs_of
from dxbuild.files.tracked import TrackedFiles
from dxbuild.graph.plan import Step
from dxbuild.hooks.loading import package_files
from dxbuild.toolchain.choose import Toolchain

_own_code: list[str] = []  # as it was loaded, however the files change later


class InputCheck:
    """Says whether the files of an input set are as they were. Each set is checked once."""

    def __init__(self, files: TrackedFiles) -> None:
        self._files = files
        self._verdicts: dict[bytes, bool] = {b"": True}
        self._sets: dict[bytes, list[str]] = {}

    def verdict(self, id: bytes) -> bool | None:
        return self._verdicts.get(id)

    def holds(self, id: bytes, inputs: Inputs) -> bool:
        if id not in self._verdicts:
            self._verdicts[id] = self.now(inputs) == inputs
            self._sets[id] = [old.name for old in inputs]
        return self._verdicts[id]

    def now(self, inputs: Inputs) -> Inputs:
        return inputs_of([(old.name, self._files.look(old.name)) for old in inputs])

    def forget(self, names: set[str]) -> set[bytes]:
        """Drop and return the sets that have one of `names`, and those that did not hold."""
        ids = {id for id, held in self._verdicts.items() if not held}
        ids.update(id for id, inputs in self._sets.items() if names and not names.isdisjoint(inputs))
        for id in ids:
            del self._verdicts[id], self._sets[id]
        return ids


class Judge:
    def __init__(self, workspace: Workspace, toolchain: Toolchain, state: Records, outputs: Outputs) -> None:
        self.commands = Commands(workspace.shown(workspace.objects))
        self.inputs = InputCheck(workspace.files)
        self._workspace, self._toolchain, self._state, self._outputs = workspace, toolchain, state, outputs
        self._tools: dict[str, str] = {}

    @cached_property
    def own_code(self) -> str:
        """dxbuild checks and mends links itself, so its own code is among their inputs."""
        files = self._workspace.files
        packages = (importlib.import_module(f"dxbuild.{name}") for name in ("container", "ir", "link"))
        found = [files.look(name) for package in packages for name in package_files(package, files)]
        if not _own_code:
            _own_code.append(hashlib.sha256(b"".join(file.digest for file in found if file)).hexdigest()[:24])
        return _own_code[0]

    def tools(self, step: Step) -> str:
        target = step.target
        if target.name not in self._tools:
            plugins = self._workspace.plugins_of(target)
            lines = [f"dxbuild\t{__version__} {results.VERSION}", f"the compiler\t{self._toolchain.identity}"]
            lines += [f"plugin {plugin.name}\t{plugin.fingerprint}" for plugin in plugins]
            if len(plugins) > 1 or target.kind == "link" or target.exports or target.rootsig:
                lines.append(f"dxbuild's own code\t{self.own_code}")
            seen = (
                target.name,
                target.kind,
                target.variable,
                target.debug_folder,
                target.intermediate,
                target.name in self._workspace.plan.used,
            )
            lines.append(f"the target's name or use\t{seen!r}{list(target.axes)!r}")
            self._tools[target.name] = "\n".join(lines)
        return self._tools[target.name]

    def is_fresh(self, step: Step) -> bool:
        """The steps that `step` needs must be up to date."""
        record = self._state.records.get(step.name)
        if record and self.inputs.verdict(record.inputs) is False:
            return False
        return next(self.reasons(step), None) is None

    def same_ending(self, step: Step, product: bytes) -> Record | None:
        """Return the step's record if it has this `product`, and all that was made from that still holds."""
        record = self._state.records.get(step.name)
        if not record or (record.product, record.needs, record.pdb) != (product, (), None):
            return None
        read = self._state.input_sets.get(record.plugin_inputs)
        same = (record.command, record.tools) == (self.commands.text(step), self.tools(step))
        held = same and read is not None and self.inputs.holds(record.plugin_inputs, read)
        return record if held and not self.altered_outputs(record) else None

    def reasons(self, step: Step) -> Iterator[Reason]:
        records = self._state.records
        record = records.get(step.name)
        if record is None:
            yield Reason(Why.NEW)
            return
        if record.reads_clock:
            yield Reason(Why.CLOCK)
        if record.command != (command := self.commands.text(step)):
            yield from reasons.between_commands(record.command, command)
        if record.tools != (tools := self.tools(step)):
            yield from reasons.between_tools(record.tools, tools)
        if not (self.inputs.verdict(record.inputs) and self.inputs.verdict(record.plugin_inputs)):
            yield from self.input_reasons(record)
        if len(needs := step.needs) != len(record.needs):
            yield Reason(Why.CHANGED, "the list of libraries and root signatures")
        for need, used in zip(needs, record.needs, strict=False):
            if need.name in records and records[need.name].product != used:
                yield Reason(Why.CHANGED, f"{need.target.kind} {need.label}")
        for name in self.altered_outputs(record):
            yield Reason(Why.ALTERED, self._workspace.shown(name))

    def input_reasons(self, record: Record) -> Iterator[Reason]:
        for id in (record.inputs, record.plugin_inputs):
            inputs = self._state.input_sets.get(id)
            if inputs is None:
                yield Reason(Why.NEW)
            elif not self.inputs.holds(id, inputs):
                for old, new in zip(inputs, self.inputs.now(inputs), strict=True):
                    if old != new:
                        why = Why.APPEARED if not old.digest else Why.CHANGED if new.digest else Why.GONE
                        yield Reason(why, self._workspace.files.display(old.name))

    def altered_outputs(self, record: Record) -> list[str]:
        written: Iterable[tuple[str, bytes]] = record.outputs
        if record.pdb and self._state.owns_pdb(record.name, record.pdb[0]):
            written = (*record.outputs, record.pdb)
        return [name for name, digest in written if not self._outputs.holds(name, digest)]
