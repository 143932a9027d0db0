"""Let plugins change the manifest before its targets are made."""

from collections.abc import Sequence

from msgspec.structs import replace

from dxbuild.diagnostics import Diagnostic
from dxbuild.errors import ManifestError
from dxbuild.hooks import public
from dxbuild.hooks.plugin import Plugin


def configure(plugins: Sequence[Plugin], editor: public.Project, effects: public.Effects) -> list[Diagnostic]:
    """Call each `dxbuild_configure`, and return the warnings."""
    configuring = (plugin for plugin in plugins if "dxbuild_configure" in plugin.hooks)
    return [warning for plugin in configuring for warning in _configure(plugin, editor, effects)]


def _configure(plugin: Plugin, editor: public.Project, effects: public.Effects) -> list[Diagnostic]:
    """Let `plugin` change the manifest, and return its warnings."""
    tables, effects.found, effects.globs, effects.diagnostics = repr(editor.targets), {}, {}, []
    plugin.call("dxbuild_configure", ManifestError, project=editor)
    if error := next((found for found in effects.diagnostics if found.severity == "error"), None):
        message = f"plugin '{plugin.name}': {error.message}"
        raise ManifestError(message, remedy=error.remedy, file=error.file, line=error.line)
    plugin.may_remember(tables, effects.globs, effects.found)
    return [replace(w, message=f"plugin '{plugin.name}': {w.message}") for w in effects.diagnostics]
