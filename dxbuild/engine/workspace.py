"""A loaded project: its files, its plugins and its plan of steps."""

import os
from collections.abc import Mapping, Sequence
from functools import cached_property

from dxbuild.diagnostics import Diagnostic
from dxbuild.errors import DxbuildError, ManifestError
from dxbuild.files.inputs import digest_of
from dxbuild.files.paths import real_path
from dxbuild.files.tracked import TrackedFiles
from dxbuild.graph.plan import Need, Plan, Step, matches
from dxbuild.hooks.plugin import Plugin
from dxbuild.project.model import PluginSettings, Project, Target
from dxbuild.report import Message, Report

STATE_FOLDER = ".dxbuild"  # within the output folder
_STEP_HOOKS = {"dxbuild_container_built", "dxbuild_sign", "dxbuild_output_ready"}


class Workspace:
    """A project that is ready to build. A front end other than the manifest may make one itself."""

    def __init__(
        self,
        project: Project,
        files: TrackedFiles,
        plugins: Sequence[Plugin] = (),
        generated: dict[str, bytes] | None = None,
    ) -> None:
        self.project = project
        self.files = files
        self.plugins = [plugin for plugin in plugins if plugin.name != "sign"]
        signer = next((plugin for plugin in plugins if plugin.name == "sign"), None)
        self.plugins.append(signer or Plugin(PluginSettings(name="sign"), files))
        self.generated = generated or {}  # by name within the config's folder
        self.warnings: list[Diagnostic] = []
        self.out = os.path.normpath(os.path.join(project.root, project.out))
        self.state = f"{STATE_FOLDER}/{project.config}"  # within `out`
        self.state_path = os.path.join(self.out, self.state)
        # Links take DXC's own bytes, whatever plugins make of the output, so those are kept too.
        self.objects = f"{self.state}/objects/"
        self._targets_of: dict[Plugin, tuple[tuple[str, ...], str]] = {}
        self._plugins_of: dict[str, list[Plugin]] = {}
        self._filters = [plugin for plugin in self.plugins if "dxbuild_keep_variant" in plugin.hooks]
        self.plan = Plan(project, self._keeps if self._filters else None)
        self._protect_sources()

    def plugins_of(self, target: Target) -> list[Plugin]:
        """Return the plugins that see the steps of `target`."""
        if target.name not in self._plugins_of:
            seeing = (plugin for plugin in self.plugins if plugin.hooks & _STEP_HOOKS)
            self._plugins_of[target.name] = [plugin for plugin in seeing if applies(plugin, target)]
        return self._plugins_of[target.name]

    @cached_property
    def collect_steps(self) -> list[Step]:
        """The steps in which plugins write files about many shaders. No output can have such a name."""
        steps = []
        for plugin in self.plugins:
            for hook in sorted(plugin.hooks & {"dxbuild_collect_target", "dxbuild_collect"}, reverse=True):
                target = Target(name=plugin.name, kind="collect", profile="", entry=hook)
                names = self.targets_of(plugin)
                groups = (
                    {"": names} if hook == "dxbuild_collect" else {f" for {name}": (name,) for name in names}
                )
                for suffix, group in groups.items():
                    needs = tuple(
                        Need("shader", step) for name in group for step in self.plan.by_target[name]
                    )
                    if needs or not suffix:
                        steps.append(Step(f":collected by {plugin.name}{suffix}", target, {}, "", needs))
        return steps

    def collector_of(self, step: Step) -> Plugin:
        return next(plugin for plugin in self.plugins if plugin.name == step.target.name)

    def targets_of(self, plugin: Plugin) -> tuple[str, ...]:
        """Return the names of the targets that `plugin` applies to."""
        return self._selection(plugin)[0]

    def selection_of(self, plugin: Plugin) -> str:
        """Return a digest of `targets_of`."""
        return self._selection(plugin)[1]

    def _selection(self, plugin: Plugin) -> tuple[tuple[str, ...], str]:
        if plugin not in self._targets_of:
            built = (
                target for name, target in self.project.targets.items() if name not in self.plan.on_request
            )
            names = tuple(target.name for target in built if applies(plugin, target))
            self._targets_of[plugin] = names, digest_of(ascii(names).encode()).hex()[:24]
        return self._targets_of[plugin]

    def announce(self, report: Report) -> None:
        """Call `dxbuild_build_finished`. A plugin that fails there adds its error to the report."""
        for plugin in self.plugins:
            try:
                plugin.call("dxbuild_build_finished", report=report)
            except DxbuildError as error:
                report.ok, error.file = False, error.file and self.files.shown(error.file)
                report.diagnostics.append(Message.of(error))

    def shown(self, name: str) -> str:
        """Return the path, relative to the project, of a file in the output folder."""
        return f"{self.project.out}/{name}".removeprefix("./")

    def _keeps(self, target: Target, variant: Mapping[str, str]) -> bool:
        verdicts = (
            plugin.call("dxbuild_keep_variant", ManifestError, target=target.name, variant=dict(variant))
            for plugin in self._filters
            if applies(plugin, target)
        )
        return all(verdict is None or verdict for verdict in verdicts)

    def _protect_sources(self) -> None:
        project = self.project
        folder = os.path.join(real_path(self.out), project.folder).replace("/", os.sep)
        sources = {target.source for target in project.targets.values()} | {project.place.file}
        for source in filter(None, sources):
            path = os.path.normpath(os.path.join(project.root, source))
            name = path.removeprefix(folder).replace(os.sep, "/").casefold()
            if path.startswith(folder) and (step := self.plan.by_folded_name.get(name)):
                raise step.target.place.error(
                    f"{step.label} would overwrite the source '{source}'", "set `output`"
                )


def applies(plugin: Plugin, target: Target) -> bool:
    return plugin.targets is None or plugin.name == "sign" or matches(target, plugin.targets)
