"""Choose the command, parse its arguments, and turn every error into a message and an exit status."""

import argparse
import importlib
import io
import os
import signal
import sys
import threading
from collections.abc import Callable

from dxbuild import __version__
from dxbuild.cli.commands import COMMANDS, INTERRUPTED
from dxbuild.errors import DxbuildError
from dxbuild.workers.process import head_start, usable_cores

_EARLY_WORKERS = 3
_LEADING_OPTIONS = ("-C", "-D", "--config", "-j", "--jobs", "--out", "--dxc")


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

    def build() -> int:
        with head_start(min(usable_cores() - 1, _EARLY_WORKERS)):
            return run()

    return guarded(build if command == "build" else run)


def guarded(run: Callable[[], int]) -> int:
    """Run a command, and return its exit status however it ends."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    if threading.current_thread() is threading.main_thread():
        signal.signal(getattr(signal, "SIGBREAK", signal.SIGTERM), signal.default_int_handler)
    try:
        status = run()
        sys.stdout.flush()
        return status
    except SystemExit as exit:
        return int(exit.code or 0)
    except DxbuildError as error:
        return _shown(error)
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        return _shown(DxbuildError(error.strerror or str(error), file=error.filename))


def _shown(error: DxbuildError) -> int:
    from dxbuild.cli.console.printer import Printer

    Printer().error(error)
    return error.status
