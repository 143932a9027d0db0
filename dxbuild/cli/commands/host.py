"""`dxbuild host`."""

import argparse
import os
import sys
from pathlib import Path

import dxbuild

_FILES = {
    "cmake": "hosts/dxbuild.cmake",
    "meson": "hosts/meson.build",
    "scons": "hosts/scons",
    "live": "dxbuild_live.h",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "system",
        choices=_FILES,
        help="cmake: a module to include; meson: a file to copy; scons: a folder for toolpath; "
        "live: the C client of `dxbuild serve`",
    )


def run(args: argparse.Namespace) -> int:
    path = Path(dxbuild.__file__).parent / "data" / _FILES[args.system]
    # On Windows, text sent to a pipe would be in the ANSI code page, which cannot spell every path.
    sys.stdout.buffer.write(os.fsencode(path.as_posix()) + b"\n")
    return 0
