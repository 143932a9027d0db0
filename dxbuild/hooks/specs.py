"""The hooks, in the order of a build. All run in the main process, plugin by plugin in manifest order.

An implementation takes only the arguments that it needs. `options` is the plugin's own.
"""

from collections.abc import Mapping
from typing import Any

import pluggy

from dxbuild.container import Container
from dxbuild.hooks.public import Build, Project, Step
from dxbuild.report import Report

hookspec = pluggy.HookspecMarker("dxbuild")
hookimpl = pluggy.HookimplMarker("dxbuild")


@hookspec(firstresult=True)
def dxbuild_options() -> type | None:
    """Return a dataclass that declares the plugin's options. Without one, `options` is an unchecked dict."""


@hookspec
def dxbuild_configure(project: Project, options: Any) -> None:
    """Add, change or remove targets, and generate sources. Runs whenever the manifest is loaded."""


@hookspec(firstresult=True)
def dxbuild_keep_variant(target: str, variant: Mapping[str, str], options: Any) -> bool | None:
    """Return False to leave a variant out, as `exclude` would."""


@hookspec
def dxbuild_container_built(container: Container, step: Step, options: Any) -> None:
    """Look at or change a DXIL container after its compile or link. A changed one is validated again."""


@hookspec(firstresult=True)
def dxbuild_sign(data: bytes, step: Step, options: Any) -> bytes | None:
    """Return the container signed, or None to let the next plugin sign. `data` has passed the validator."""


@hookspec
def dxbuild_output_ready(data: bytes, step: Step, options: Any) -> None:
    """See an output's final bytes, DXIL or SPIR-V, before they are published."""


@hookspec
def dxbuild_collect_target(build: Build, options: Any) -> None:
    """Emit files for one target, from all its variants. Runs once they are all up to date."""


@hookspec
def dxbuild_collect(build: Build, options: Any) -> None:
    """Emit files for the whole build. Runs if nothing failed, and an output, note or input has changed."""


@hookspec
def dxbuild_build_finished(report: Report, options: Any) -> None:
    """Act after every build, failed ones too, once its outputs are in place."""
