"""Run a command that only reads on each of the files and folders that it was given."""

import glob
import os
import sys
from collections.abc import Callable, Collection, Iterator
from typing import Any, NamedTuple

from dxbuild.cli.commands.container.files import about, emit, emit_json, read
from dxbuild.cli.console.printer import Printer
from dxbuild.container.envelope import MAGIC, Container
from dxbuild.errors import DxbuildError, ToolchainError, UsageError
from dxbuild.spirv import is_spirv


class Wanted(NamedTuple):
    """Which files a command takes from a folder. They are known by their first bytes, not by their names."""

    spirv: bool = False
    with_one_of: Collection[str] = ()  # if not empty, only containers that have one of these parts

    def takes(self, path: str) -> bool:
        """A file that cannot be read or parsed is taken, so that the command reports it."""
        try:
            with open(path, "rb") as stream:
                start = stream.read(len(MAGIC))
            if start != MAGIC:
                return self.spirv and is_spirv(start)
            return not self.with_one_of or any(
                name in self.with_one_of for name in Container.parse(read(path))
            )
        except (OSError, DxbuildError):
            return True


class Input(NamedTuple):
    path: str
    name: str  # from the folder that it was found in, or else the last component of `path`


class Batch:
    """The inputs of one command, and where the text for each goes.

    One file gives plain output. With more, or with a folder, each result says which file it is about.
    """

    def __init__(self, given: list[str], wanted: Wanted, output: str | None = None, suffix: str = "") -> None:
        self.is_many = len(given) > 1 or os.path.isdir(given[0]) or _is_pattern(given[0])
        self.inputs = [found for each in given for found in _expand(each, wanted)]
        self.failures = 0
        self._output, self._suffix = output, suffix
        if output and self.is_many:
            self._check_output_folder(output)

    def run(self, handle: Callable[[Input, bytes], bool | None]) -> int:
        """Call `handle` on each, which returns False for a failure. One bad file does not stop the others."""
        status = 0
        for each in self.inputs:
            try:
                with about(each.path):
                    file_status = 1 if handle(each, read(each.path)) is False else 0
            except DxbuildError as error:
                if not self.is_many or (isinstance(error, ToolchainError) and error.file is None):
                    raise
                sys.stdout.flush()
                Printer().error(error)
                file_status = error.status
            if file_status:
                self.failures += 1
            status = max(status, file_status)
        return status

    def emit(self, each: Input, text: str, comment: str) -> None:
        """`comment` is what starts a comment in this kind of text."""
        if self.is_many and not self._output:
            text = f"{comment} {ascii(each.path)[1:-1]}\n{text}"
        emit(text, self._destination(each))

    def emit_json(self, each: Input, value: dict[str, Any]) -> None:
        if self.is_many and not self._output:
            emit_json({"file": each.path, **value}, on_one_line=True)
        else:
            emit_json(value, self._destination(each))

    def _destination(self, each: Input) -> str | None:
        if self._output and (self.is_many or os.path.isdir(self._output)):
            return os.path.join(self._output, each.name + self._suffix)
        return self._output

    def _check_output_folder(self, output: str) -> None:
        if os.path.exists(output) and not os.path.isdir(output):
            raise UsageError("with many files, -o names a folder, and this is not one", file=output)
        sources: dict[str, str] = {}
        for path, name in self.inputs:
            if (other := sources.setdefault(os.path.normcase(name), path)) != path:
                raise UsageError(
                    f"'{other}' and '{path}' would both be written to '{name}{self._suffix}'",
                    remedy="give the folder that holds both",
                )


def files_in(folder: str, wanted: Wanted) -> Iterator[Input]:
    """Search `folder` at any depth, in order of name. Hidden folders, such as `.dxbuild`, are left out."""

    def refuse(error: OSError) -> None:
        raise UsageError(f"cannot read it: {error.strerror}", file=error.filename)

    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        within = os.path.relpath(parent, folder)
        for name in sorted(names):
            path = os.path.join(parent, name)
            if os.path.isfile(path) and wanted.takes(path):
                yield Input(path, os.path.normpath(os.path.join(within, name)))


def _is_pattern(given: str) -> bool:
    """Windows's shells leave `*.cso` to the program."""
    return "*" in given and not os.path.lexists(given)


def _expand(given: str, wanted: Wanted) -> list[Input]:
    if os.path.isdir(given):
        found = list(files_in(given, wanted))
        if not found:
            raise UsageError("the folder has no compiled shader that this command reads", file=given)
        return found
    matches = sorted(glob.glob(given)) if _is_pattern(given) else []
    return [Input(path, os.path.basename(path)) for path in matches or [given]]
