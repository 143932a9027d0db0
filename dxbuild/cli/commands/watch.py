"""`dxbuild watch`."""

import argparse
import sys
import time
from contextlib import closing, redirect_stdout, suppress

from dxbuild.cli.arguments import add_build_options, options_of
from dxbuild.cli.console import results
from dxbuild.cli.console.printer import Printer
from dxbuild.cli.console.progress import Progress
from dxbuild.engine.watch.loop import Rebuild, Watcher

_CLEAR_SCREEN = "\x1b[H\x1b[2J"
_MOST_NAMED = 6


def configure(parser: argparse.ArgumentParser) -> None:
    add_build_options(parser)
    parser.add_argument(
        "--poll", action="store_true", help="look for changes by polling: for network and WSL drives"
    )


def run(args: argparse.Namespace) -> int:
    printer, out = Printer(args.diagnostics), sys.stdout
    progress = Progress(printer)
    watcher = Watcher(options_of(args), progress, args.poll)
    printer.root = watcher.files.root
    with suppress(KeyboardInterrupt), redirect_stdout(sys.stderr), closing(watcher.rebuilds()) as rebuilds:
        for number, rebuild in enumerate(rebuilds):
            if args.json:
                out.write(results.as_json(rebuild.report))
                out.flush()
            progress.clear()
            printer.say(_view(rebuild, watcher, printer, first=not number))
    return 0


def _view(rebuild: Rebuild, watcher: Watcher, printer: Printer, *, first: bool) -> str:
    """On a terminal each build replaces the last, so that no mended error stays on the screen."""
    report, workspace = rebuild.report, watcher.workspace
    causes = _some([printer.path(name) for name in rebuild.causes], ", ") or "the list of files"
    cause = "build" if first else f"{causes} changed"
    lines = [
        (_CLEAR_SCREEN if printer.codes else "") + printer.paint(f"[{time.strftime('%X')}] {cause}", "note")
    ]
    changed = [printer.path(output.path) for output in report.outputs if output.changed]
    if changed and not first:
        lines.append(printer.paint("  wrote " + _some(changed, "\n        "), "good"))
    folder = workspace.shown(workspace.project.folder).removesuffix("/") if workspace else ""
    lines.append(results.as_text(report, printer, folder, rebuild.seconds).removesuffix("\n"))
    if watcher.trouble:
        lines.append(f"dxbuild: polling, because the system cannot watch these folders: {watcher.trouble}")
    kept = "" if report.ok else "the last good outputs stay; "
    lines.append(printer.paint(f"{kept}watching for changes (Ctrl-C stops)", "faint"))
    return "\n".join(lines)


def _some(names: list[str], separator: str) -> str:
    more = [f"and {len(names) - _MOST_NAMED:,} more"] if len(names) > _MOST_NAMED else []
    return separator.join(names[:_MOST_NAMED] + more)
