"""What DXC is asked to do for a step. A step is up to date only while its command stays the same."""

import shlex
import subprocess
import sys

import msgspec

from dxbuild.dxc.arguments import without_preprocessor_options
from dxbuild.graph.plan import Step
from dxbuild.link.request import LinkRequest
from dxbuild.project.model import Target


class Commands:
    def __init__(self, objects: str = "") -> None:
        self._objects = objects  # the folder of the libraries that links take
        self._shared: dict[tuple[str, str], tuple[tuple[str, ...], str]] = {}

    def arguments(self, step: Step) -> tuple[str, ...]:
        """Return DXC's arguments for a compile, all but the source."""
        return (*self._of_target(step)[0], *(f"-D{axis}={value}" for axis, value in step.variant.items()))

    def text(self, step: Step) -> str:
        """Return all that decides the step's result, besides the compiler and the bytes that it reads."""
        libraries = "".join(
            [f"\0library {lib.target.name}\0from {lib.target.source}" for lib in step.libraries]
        )
        return (
            self._of_target(step)[1] + libraries + "".join([f"\0-D{a}={v}" for a, v in step.variant.items()])
        )

    def for_shell(self, step: Step) -> str:
        """Return the dxc command that does the same, from the project's folder."""
        target = step.target
        if target.kind == "link":
            words = ["-link", ";".join(self._objects + library.name for library in step.libraries)]
            words += ["-T", target.profile, *(["-E", target.entry] if target.entry else [])]
            words += link_request(target).flags
        else:
            words = [*self.arguments(step), target.source or ""]
        if target.exports:
            pairs = (f"{name}={inside}" if name else inside for name, inside in target.exports)
            words += ["-exports", ";".join(pairs)]
        return (subprocess.list2cmdline if sys.platform == "win32" else shlex.join)(["dxc", *words])

    def _of_target(self, step: Step) -> tuple[tuple[str, ...], str]:
        key, target = (step.target.name, step.format), step.target
        if key not in self._shared:
            if target.kind == "link":
                arguments: tuple[str, ...] = ()
                words = [f"link {msgspec.json.encode(link_request(target)).decode()}"]
            else:
                arguments = _arguments(target, step.format)
                words = [f"source {target.source}", *arguments]
                words += [] if target.exports is None else [f"exports {target.exports}"]
            self._shared[key] = arguments, "\0".join(words)
        return self._shared[key]


def _arguments(target: Target, format: str) -> tuple[str, ...]:
    return (
        *("-T", target.profile),
        *(("-E", target.entry) if target.entry else ()),
        *target.flags[format],
        *(f"-I{folder}" for folder in target.include),
        *(f"-D{macro}={text}" for macro, text in target.defines.items()),
    )


def link_request(target: Target) -> LinkRequest:
    flags = tuple(without_preprocessor_options(target.flags["dxil"]))
    return LinkRequest(target.profile, target.entry, target.exports, target.imports, flags, target.link_map)


def is_validated(step: Step) -> bool:
    """Say whether DXC's success means that the validator passed the result."""
    target = step.target
    skipped = target.prebuilt or target.profile.endswith("_x") or "-Vd" in target.flags[step.format]
    return step.format == "dxil" and not skipped
