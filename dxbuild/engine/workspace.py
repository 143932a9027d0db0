"""A loaded project: its files, its plugins and its plan of steps."""

import os
from collections.abc import Mapping, Sequence

from dxbuild.diagnostics import Diagnostic
from dxbuild.errors import ManifestError
from dxbuild.files.paths import real_path
from dxbuild.files.tracked import TrackedFiles
from dxbuild.graph.plan import Plan, matches
from dxbuild.hooks.plugin import Plugin
from dxbuild.project.model import PluginSettings, Project, Target

STATE_FOLDER = ".dxbuild"  # within the output folder
_STEP_HOOKS = {"dxbuild_container_built", "dxbuild_sign", "dxbuild_output_ready"}


class Workspace:
    """A project that is ready to build. A front end other than the manifest may make one itself."""

    def __init__(self, project: Project, files: TrackedFiles, plugins: Sequence[Plugin] = ()) -> None:
        self.project = project
        self.files = files
        self.plugins = [plugin for plugin in plugins if plugin.name != "sign"]
        signer = next((plugin for plugin in plugins if plugin.name == "sign"), None)
        self.plugins.append(signer or Plugin(PluginSettings(name="sign"), files))
        self.generated: dict[str, bytes] = {}  # by name within the config's folder
        self.warnings: list[Diagnostic] = []
        self.out = os.path.normpath(os.path.join(project.root, project.out))
        self.state = f"{STATE_FOLDER}/{project.config}"  # within `out`
        # Links take DXC's own bytes, whatever plugins make of the output, so those are kept too.
        self.objects = f"{self.state}/objects/"
        self.collectors = [plugin for plugin in self.plugins if "dxbuild_collect" in plugin.hooks]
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
