"""From DXC's object to an output's bytes: attach the root signature, run plugins, validate again, sign."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from dxbuild.container import Container
from dxbuild.diagnostics import Diagnostic
from dxbuild.engine.steps.outcome import Extras, StepFailed
from dxbuild.engine.workspace import Workspace
from dxbuild.errors import DxbuildError
from dxbuild.files.inputs import inputs_of
from dxbuild.futures import Task
from dxbuild.graph.plan import Step
from dxbuild.hooks import public
from dxbuild.hooks.plugin import Plugin

Validate = Callable[[bytes], Task[str | None]]


def describe(step: Step) -> dict[str, Any]:
    """Return what plugins see of a step."""
    target = step.target
    return {
        "target": target.name,
        "kind": target.kind,
        "variant": dict(step.variant),
        "format": step.format,
        "profile": target.profile,
        "entry": target.entry,
        "source": target.source,
        "path": step.name,
        "variable": step.variable,
    }


def gather(effects: dict[Plugin, public.Effects], error: DxbuildError | None = None) -> Extras:
    """Sum up what plugins asked for. Raises StepFailed if one of them reported or raised an error."""
    diagnostics = [
        replace(found, message=f"plugin '{plugin.name}': {found.message}")
        for plugin, own in effects.items()
        for found in own.diagnostics
    ]
    inputs = inputs_of([found for own in effects.values() for found in own.found.items()])
    if error or any(found.severity == "error" for found in diagnostics):
        raise StepFailed([*diagnostics, *([Diagnostic.of(error)] if error else [])], inputs)
    files = [(plugin.name, *file) for plugin, own in effects.items() for file in own.files.items()]
    notes = tuple((plugin.name, own.note) for plugin, own in effects.items() if own.note is not None)
    return Extras(files, inputs, tuple(diagnostics), notes)


def finish(
    workspace: Workspace, step: Step, data: bytes, root_signature: bytes | None, validate: Validate | None
) -> Task[tuple[bytes, Extras]]:
    """Without `validate`, `data` has not passed the validator, and is not signed."""
    plugins, config = workspace.plugins_of(step.target), workspace.project.config
    effects = {plugin: public.Effects(workspace.files.read) for plugin in plugins}
    seen = {
        plugin: public.Step(**describe(step), config=config, compiled=data, _effects=own)
        for plugin, own in effects.items()
    }
    try:
        if step.format == "dxil":
            data = yield from _edit(step, data, root_signature, seen, validate)
            data = _sign(data, seen) if validate else data
        for plugin, view in seen.items():
            plugin.call("dxbuild_output_ready", data=data, step=view)
    except DxbuildError as error:
        gather(effects, error)
    return data, gather(effects)


def _edit(
    step: Step,
    data: bytes,
    root_signature: bytes | None,
    seen: dict[Plugin, public.Step],
    validate: Validate | None,
) -> Task[bytes]:
    editors = [plugin for plugin in seen if "dxbuild_container_built" in plugin.hooks]
    if not editors and root_signature is None:
        return data
    container = Container.parse(data)
    stages: list[tuple[str, bytes]] = []
    if root_signature is not None:
        from dxbuild.container.edit import attach_root_signature

        attach_root_signature(container, root_signature)
        stages.append((f"the root signature '{step.target.rootsig}'", container.to_bytes()))
    for plugin in editors:
        plugin.call("dxbuild_container_built", container=container, step=seen[plugin])
        if (edited := container.to_bytes()) != (stages[-1][1] if stages else data):
            stages.append((f"plugin '{plugin.name}'", edited))
    if validate and stages and (yield from validate(stages[-1][1])):
        for culprit, edited in stages:
            if complaint := (yield from validate(edited)):
                cause = " ".join(complaint.replace("error: ", "").removesuffix("Validation failed.").split())
                raise DxbuildError(f"{culprit} left a container that the validator rejects: {cause}")
    return stages[-1][1] if stages else data


def _sign(data: bytes, seen: dict[Plugin, public.Step]) -> bytes:
    for plugin, view in seen.items():
        signed: bytes | None = plugin.call("dxbuild_sign", data=data, step=view)
        if signed is None:
            continue
        # Anything more than a new digest would have escaped the validator.
        if not isinstance(signed, bytes | bytearray) or signed[:4] != data[:4] or signed[20:] != data[20:]:
            raise DxbuildError(
                f"plugin '{plugin.name}' changed more than the digest when it signed",
                remedy="return the same bytes with 4 to 19 replaced; change parts in dxbuild_container_built",
            )
        return bytes(signed)
    return data
