"""What DXC is asked to do for a step: its arguments, and the same as a command for a shell."""

import shlex
import subprocess
import sys

from dxbuild.dxc.arguments import without_preprocessor_options
from dxbuild.graph.plan import Step
from dxbuild.link.request import LinkRequest
from dxbuild.project.model import Target


def arguments(step: Step) -> tuple[str, ...]:
    """Return DXC's arguments for a compile, all but the source."""
    target = step.target
    return (
        *("-T", target.profile),
        *(("-E", target.entry) if target.entry else ()),
        *target.flags[step.format],
        *(f"-I{folder}" for folder in target.include),
        *(f"-D{macro}={text}" for macro, text in target.defines.items()),
        *(f"-D{macro}={text}" for macro, text in step.defines.items()),
    )


def for_shell(step: Step, objects: str) -> str:
    """Return the dxc command that does the same, from the project's folder.

    `objects` is the folder of the libraries that links take.
    """
    target = step.target
    if step.kind == "link":
        words = ["-link", ";".join(objects + library.name for library in step.needed("library"))]
        words += ["-T", target.profile, *(["-E", target.entry] if target.entry else [])]
        words += link_request(target).flags
    else:
        words = [*arguments(step), target.source or ""]
    if target.exports:
        pairs = (f"{name}={inside}" if name else inside for name, inside in target.exports)
        words += ["-exports", ";".join(pairs)]
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    return join(["dxc", *words])


def link_request(target: Target) -> LinkRequest:
    flags = tuple(without_preprocessor_options(target.flags["dxil"]))
    return LinkRequest(target.profile, target.entry, target.exports, target.imports, flags, target.link_map)


def is_validated(step: Step) -> bool:
    """Say whether DXC's success means that the validator passed the result."""
    target = step.target
    skipped = target.prebuilt or target.profile.endswith("_x") or "-Vd" in target.flags[step.format]
    return step.format == "dxil" and not skipped
