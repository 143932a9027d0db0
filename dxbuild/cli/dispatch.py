"""Choose the command, and parse its arguments."""

import argparse
import importlib
import os
import sys

from dxbuild import __version__
from dxbuild.cli.commands import COMMANDS
from dxbuild.workers.process import head_start, usable_cores

_EARLY_WORKERS = 3
_LEADING_OPTIONS = ("-C", "-D", "--config", "-j", "--jobs", "--out", "--only", "--dxc")


def make_parser(only: str | None = None) -> argparse.ArgumentParser:
    """Return the parser. With `only`, no other command's module is imported."""
    parser = argparse.ArgumentParser(
        prog="dxbuild",
        description="Build a game's HLSL shaders from dxbuild.toml.",
        epilog="`dxbuild [TARGET...]` is `dxbuild build [TARGET...]`. Each command has its own --help.",
    )
    parser.add_argument("--version", action="version", version=f"dxbuild {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        if only in (None, "", name):
            command = commands.add_parser(
                name, help=summary, description=f"{summary[0].upper()}{summary[1:]}."
            )
            command.set_defaults(parser=command)
            if only != "":
                importlib.import_module(f"dxbuild.cli.commands.{name}").configure(command)
    return parser


def dispatch(arguments: list[str]) -> int:
    index = 0
    while arguments[index:] and arguments[index].startswith("-"):
        index += 2 if arguments[index] in _LEADING_OPTIONS else 1
    if arguments[:1] in (["-h"], ["--help"], ["--version"], ["help"]):
        command, rest = "", ["--version" if arguments[0] == "--version" else "--help"]
    elif arguments[index:] and arguments[index] in COMMANDS:
        command, rest = arguments[index], [arguments[index], *arguments[:index], *arguments[index + 1 :]]
    else:
        command, rest = "build", ["build", *arguments]

    def run() -> int:
        args, extra = make_parser(command).parse_known_args(rest)
        # argparse stops taking targets at the first option.
        if extra and (not hasattr(args, "targets") or any(word.startswith("-") for word in extra)):
            args.parser.error(f"unrecognized arguments: {' '.join(extra)}")
        args.targets, args.arguments = getattr(args, "targets", []) + extra, arguments
        return int(importlib.import_module(f"dxbuild.cli.commands.{command}").run(args))

    if command == "serve":
        with head_start(2):
            return run()
    if command != "build":
        return run()
    if dry_run():
        return 0
    with head_start(min(usable_cores() - 1, _EARLY_WORKERS)):
        return run()


def dry_run() -> bool:
    """Say whether this is `make -n`, which still runs a recipe that may join its jobserver."""
    letters = os.environ.get("MAKEFLAGS", "").partition(" ")[0]
    if not (letters.isalpha() and "n" in letters):
        return False
    print("dxbuild: nothing is built under make -n", file=sys.stderr)
    return True
