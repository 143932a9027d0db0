"""`dxbuild init`."""

import argparse
import os
from pathlib import Path

from dxbuild.cli.messages import Printer
from dxbuild.errors import UsageError

_STARTER = Path(__file__).parent.parent / "data" / "starter"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-C", dest="directory", metavar="DIR", default=".", help="the project's folder")


def run(args: argparse.Namespace) -> int:
    names = ["shaders/tint.hlsl", "dxbuild.toml"]
    for name in reversed(names):
        if os.path.lexists(path := Path(args.directory, name)):
            raise UsageError(
                f"'{path}' exists already", remedy="move it away, or name another folder with -C"
            )
    for name in names:
        (path := Path(args.directory, name)).parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            file.write((_STARTER / name).read_bytes())
    Printer().say(f"dxbuild: wrote {' and '.join(names)}; run `dxbuild` to build")
    return 0
