"""`dxbuild host`."""

import argparse
from pathlib import Path

import dxbuild

_FILES = {"cmake": "dxbuild.cmake", "meson": "meson.build", "scons": "scons"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "system",
        choices=_FILES,
        help="cmake: a module to include; meson: a file to copy; scons: a folder for toolpath",
    )


def run(args: argparse.Namespace) -> int:
    print((Path(dxbuild.__file__).parent / "data" / "hosts" / _FILES[args.system]).as_posix())
    return 0
