"""What a worker hook does outside Python: run programs, and name the files that they read."""

import os
import pathlib
import re
import signal
import subprocess
import time
from collections.abc import Sequence

from msgspec.structs import replace

from dxbuild.diagnostics import Diagnostic
from dxbuild.errors import DxbuildError
from dxbuild.files.inputs import File
from dxbuild.files.stamps import changed_since
from dxbuild.files.tracked import TrackedFiles
from dxbuild.hooks.effects import Effects, Path, ProgramFailed
from dxbuild.hooks.tracking.names import file_name, files_in_arguments, program_name
from dxbuild.hooks.worker import includes, messages


class Tools:
    """Serves the `WorkerStep` of one call of a hook."""

    def __init__(self, files: TrackedFiles, scratch: str) -> None:
        self._files, self._scratch = files, scratch
        self._start, self._seen_before = time.time_ns(), files.names()
        self.learnt_too_late = False  # of an input that may have been saved after a program had read it

    def scratch(self) -> pathlib.Path:
        os.makedirs(self._scratch, mode=0o700, exist_ok=True)
        return pathlib.Path(self._scratch)

    def run(
        self, command: Sequence[Path], input: bytes, check: bool, effects: Effects
    ) -> subprocess.CompletedProcess[bytes]:
        if isinstance(command, str) or not command:
            raise DxbuildError("a command is a list of words", remedy='write it as ["tool", "-x", "file"]')
        program, *arguments = (os.fspath(word) for word in command)
        root, executable = self._files.root, self._find(program, effects)
        if executable.lower().endswith((".bat", ".cmd")):
            _refuse_shell_characters(program, arguments)
        for path in files_in_arguments(arguments, root):
            if name := self._name_of(path):
                effects.used[name] = self._files.look(name)
        try:
            ended = subprocess.run([executable, *arguments], cwd=root, input=input, capture_output=True)
        except OSError as error:
            remedy = "check that it is executable, and made for this system"
            raise DxbuildError(f"'{program}' cannot be started: {error.strerror}", remedy=remedy) from None
        if check:
            self._report(program, ended, effects)
        return ended

    def depend(self, path: Path, effects: Effects) -> File | None:
        name = self._name_of(path)
        if name is None:
            return None
        is_new = name not in self._seen_before and name not in effects.used and name not in effects.found
        file = effects.used[name] = self._files.look(name)
        if is_new and file and changed_since(file.identity, self._start):
            self.learnt_too_late = True
        return file

    def follow_includes(
        self, source: str, depfile: Path | None, folders: Sequence[Path], effects: Effects
    ) -> None:
        def text_of(name: str) -> bytes | None:
            found = self.depend(name, effects) and self._files.read(name)
            return found.data if found else None

        searched = [name for name in map(self._name_of, folders) if name]
        if depfile is None:
            includes.follow_lines(source, searched, text_of)
            return
        try:
            text = pathlib.Path(self._files.root, depfile).read_bytes()
        except FileNotFoundError:
            raise DxbuildError(
                "the program wrote no depfile", remedy="check the option that names it"
            ) from None
        listed = [name for name in map(self._name_of, includes.in_depfile(os.fsdecode(text))) if name]
        texts = {name: text_of(name) for name in (source, *listed)}
        self.learnt_too_late |= None in texts.values()  # it has been removed since
        for name in includes.shadows(texts, searched):
            self.depend(name, effects)

    def portable(self, found: Diagnostic) -> Diagnostic:
        """Take this machine's paths out of a message, which another may get from the cache."""
        file = found.file and self._name_of(found.file)
        line, column = (found.line, found.column) if file else (None, None)
        notes = tuple(map(self.portable, found.notes))
        message, detail = self._without_paths(found.message), self._without_paths(found.detail)
        return replace(
            found, message=message, file=file, line=line, column=column, detail=detail, notes=notes
        )

    def _without_paths(self, text: str) -> str:
        return text.replace(self._scratch + os.sep, "").replace(self._files.root + os.sep, "")

    def _name_of(self, given: Path) -> str | None:
        """Return None for a temporary file."""
        root, text = self._files.root, os.fspath(given)
        if text.startswith("${"):
            return text
        path = os.path.join(root, text)
        if ".." in pathlib.PurePath(text).parts:  # which may follow a link
            path = os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
        path = os.path.normpath(path)
        return None if path.startswith(self._scratch) else file_name(path, root)

    def _find(self, program: str, effects: Effects) -> str:
        root = self._files.root
        name = program_name(program, root, root)
        file = effects.used[name] = self._files.look(name)
        if file and not os.path.dirname(program):
            return file.identity
        if file:
            # Not the file's identity: some programs go by the name of the link that they were started by.
            return os.path.normpath(os.path.join(root, program))
        if os.path.dirname(program):
            raise DxbuildError(f"there is no program '{program}'", remedy="paths start at the manifest")
        remedy = "install it, add its folder to PATH, or give its path"
        raise DxbuildError(f"the program '{program}' is not on PATH", remedy=remedy)

    def _report(self, program: str, ended: subprocess.CompletedProcess[bytes], effects: Effects) -> None:
        # Standard output may be the program's product.
        streams = [ended.stderr] if b"\0" in ended.stdout else [ended.stdout, ended.stderr]
        log = b"\n".join(streams).decode(errors="replace")
        if ended.returncode == 0:
            effects.diagnostics += messages.of_success(log)
            return
        status = ended.returncode
        how = f"crashed ({signal.strsignal(-status)})" if status < 0 else f"failed with exit status {status}"
        summary = f"{os.path.basename(program)} {how}"
        raise ProgramFailed(summary, messages.of_failure(log, summary), effects)


def _refuse_shell_characters(program: str, arguments: list[str]) -> None:
    """Windows gives a batch file's arguments to its shell, where no quoting keeps these as text."""
    for argument in arguments:
        if found := re.search(r'[&|<>^%!"\r\n]', argument):
            message = f"the batch file '{program}' cannot be given {found[0]!r}, as in '{argument}'"
            raise DxbuildError(message, remedy="run the program that it starts")
