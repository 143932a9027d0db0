"""Run plugins' `dxbuild_collect` hooks, for files that belong to the whole build."""

import hashlib
import json
from collections.abc import Iterator
from functools import partial

import msgspec

from dxbuild.engine.freshness.judge import Judge
from dxbuild.engine.freshness.reasons import Reason, Why
from dxbuild.engine.state.outputs import Outputs
from dxbuild.engine.state.publish import COLLECTED, Publisher
from dxbuild.engine.state.records import Record, Records
from dxbuild.engine.steps.finish import describe, gather
from dxbuild.engine.workspace import Workspace, applies
from dxbuild.errors import DxbuildError
from dxbuild.graph.plan import Step
from dxbuild.hooks import public
from dxbuild.hooks.plugin import Plugin


def reasons(plugin: Plugin, workspace: Workspace, state: Records, judge: Judge) -> Iterator[Reason]:
    """Say why the plugin has to collect again, if it does."""
    command = _command(plugin, _built(plugin, workspace, state), judge)
    return _reasons(state.records.get(COLLECTED + plugin.name), command, workspace, judge)


def collect(
    plugin: Plugin, workspace: Workspace, state: Records, outputs: Outputs, judge: Judge, publisher: Publisher
) -> None:
    """Bring the plugin's files up to date. A build of some targets collects the last outputs of the rest."""
    name, built = COLLECTED + plugin.name, _built(plugin, workspace, state)
    command = _command(plugin, built, judge)
    if not any(_reasons(state.records.get(name), command, workspace, judge)):
        publisher.keep(state.records[name])
        return
    shaders = [
        public.BuiltShader(
            **describe(step),
            note=json.loads(dict(record.notes).get(plugin.name, "null")),
            _read=partial(outputs.read, *record.outputs[0]),
        )
        for step, record in built
    ]
    effects = {plugin: public.Effects(workspace.files.read)}
    try:
        view = public.Build(config=workspace.project.config, shaders=shaders, _effects=effects[plugin])
        plugin.call("dxbuild_collect", build=view)
    except DxbuildError as error:
        gather(effects, error)
    extras = gather(effects)
    files = [
        publisher.extra(name, f"plugin '{plugin.name}'", path, content) for _, path, content in extras.files
    ]
    record = Record(
        name, command, plugin_inputs=state.intern(extras.inputs), plugin_diagnostics=extras.diagnostics
    )
    publisher.publish(record, files)


def _reasons(old: Record | None, command: str, workspace: Workspace, judge: Judge) -> Iterator[Reason]:
    if old is None:
        yield Reason(Why.NEW)
        return
    if old.command != command:
        yield Reason(Why.CHANGED, "the plugin or its shaders")
    yield from judge.input_reasons(old)
    yield from (Reason(Why.ALTERED, workspace.shown(name)) for name in judge.altered_outputs(old))


def _built(plugin: Plugin, workspace: Workspace, state: Records) -> list[tuple[Step, Record]]:
    targets = workspace.project.targets
    own = (steps for name, steps in workspace.plan.by_target.items() if applies(plugin, targets[name]))
    return [(step, record) for steps in own for step in steps if (record := state.records.get(step.name))]


def _command(plugin: Plugin, built: list[tuple[Step, Record]], judge: Judge) -> str:
    seen = [(record.outputs[0], record.notes, record.command, record.tools) for _, record in built]
    return hashlib.sha256(msgspec.msgpack.encode((plugin.fingerprint, judge.own_code, seen))).hexdigest()
