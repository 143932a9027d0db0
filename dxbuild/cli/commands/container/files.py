"""Read and write the files that the container commands are given, and name them in messages."""

import json
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dxbuild.cli.console.printer import Printer
from dxbuild.errors import DxbuildError, ToolchainError, UsageError
from dxbuild.report import Message

if TYPE_CHECKING:
    from dxbuild.toolchain.tools import Toolbox

MAX_FILE_SIZE = 1 << 30
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


@contextmanager
def about(path: str) -> Iterator[None]:
    """Blame `path` for any error that names no file."""
    try:
        yield
    except DxbuildError as error:
        if error.file is None and not isinstance(error, ToolchainError):
            error.file = path
        error.message = printable(error.message)
        raise


def read(path: str) -> bytes:
    try:
        if os.path.getsize(path) > MAX_FILE_SIZE:
            raise UsageError("it is larger than the limit of 1 GiB", file=path)
        return Path(path).read_bytes()
    except OSError as error:
        raise UsageError(f"cannot read it: {error.strerror}", file=path) from None


def write(path: str, data: bytes) -> None:
    from dxbuild.files.atomic import write_atomically

    try:
        if os.path.exists(path) and not os.path.isfile(path):  # /dev/stdout, or a pipe
            Path(path).write_bytes(data)
        else:
            write_atomically(os.path.realpath(path), data)
    except OSError as error:
        raise DxbuildError(f"cannot write it: {error.strerror}", file=path) from None


def worker() -> "Toolbox":
    """Return where DXC and LLVM see a foreign file. Most commands need neither, so it loads late."""
    from dxbuild.toolchain.tools import Toolbox

    return Toolbox()


def emit(text: str, path: str | None = None) -> None:
    if path:
        write(path, text.encode())
    else:
        sys.stdout.write(text)


def emit_json(value: Any, path: str | None = None) -> None:
    emit(json.dumps(value, indent=2) + "\n", path)


def printable(text: str) -> str:
    """Escape control characters, so that a name in a foreign file cannot drive the terminal."""
    return _UNPRINTABLE.sub(lambda match: f"\\{ord(match[0]):02X}", text)


def tell(path: str, message: str, severity: str = "warning") -> None:
    printer = Printer()
    printer.say(printer.format(Message(severity, path, None, None, printable(message))))
