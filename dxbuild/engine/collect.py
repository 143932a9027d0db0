"""Run plugins' `dxbuild_collect` hooks, for files that belong to the whole build."""

import hashlib
import json
from functools import partial

import msgspec

from dxbuild.engine.finish import describe, gather
from dxbuild.engine.freshness import Judge
from dxbuild.engine.outputs import Outputs
from dxbuild.engine.publish import COLLECTED, Publisher
from dxbuild.engine.state import Record, State
from dxbuild.engine.workspace import Workspace, applies
from dxbuild.errors import DxbuildError
from dxbuild.hooks import views
from dxbuild.hooks.plugin import Plugin


def collect(
    plugin: Plugin, workspace: Workspace, state: State, outputs: Outputs, judge: Judge, publisher: Publisher
) -> Record:
    """Bring the plugin's files up to date. A build of some targets collects the last outputs of the rest."""
    targets, name = workspace.project.targets, COLLECTED + plugin.name
    steps = [
        step
        for key, steps in workspace.plan.by_target.items()
        if applies(plugin, targets[key])
        for step in steps
    ]
    built = [(step, record) for step in steps if (record := state.records.get(step.name))]
    seen = [(record.outputs[0], record.notes, record.command, record.tools) for _, record in built]
    command = hashlib.sha256(msgspec.msgpack.encode((plugin.fingerprint, judge.own_code, seen))).hexdigest()
    old = state.records.get(name)
    if (
        old
        and old.command == command
        and not any(judge.input_reasons(old))
        and not judge.altered_outputs(old)
    ):
        publisher.keep(old)
        return old
    shaders = [
        views.BuiltShader(
            **describe(step),
            note=json.loads(dict(record.notes).get(plugin.name, "null")),
            _read=partial(outputs.read, *record.outputs[0]),
        )
        for step, record in built
    ]
    effects = {plugin: views.Effects(workspace.files.read)}
    try:
        view = views.Build(config=workspace.project.config, shaders=shaders, _effects=effects[plugin])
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
    return state.records[name]
