"""`dxbuild build`."""

import argparse
import sys
import time
from contextlib import redirect_stdout

from dxbuild.cli import quick
from dxbuild.cli.arguments import add_build_options, options_of, positive
from dxbuild.cli.commands import COMMANDS
from dxbuild.cli.console import results
from dxbuild.cli.console.printer import Printer
from dxbuild.cli.console.progress import Progress
from dxbuild.cli.entry import INTERRUPTED
from dxbuild.engine.load import find_manifest, load
from dxbuild.engine.session import Session
from dxbuild.engine.workspace import Workspace
from dxbuild.errors import DxbuildError, UsageError, did_you_mean
from dxbuild.report import Message, Report


def configure(parser: argparse.ArgumentParser) -> None:
    add_build_options(parser)
    add = parser.add_argument
    add("--slowest", type=positive(int), metavar="N", help="name the N shaders that take longest")
    add("--trace", metavar="FILE", help="write a trace for chrome://tracing or Perfetto")
    add(
        "--stamp", metavar="FILE", help="write this file after a build that succeeds, for a host build system"
    )
    add("--depfile", metavar="FILE", help="write what the stamp depends on, in Make's syntax")
    add("--header-list", metavar="FILE", help="list the C and C++ files among the outputs, for Ninja")


def run(args: argparse.Namespace) -> int:
    printer = Printer(args.diagnostics)
    try:
        return _build(args, printer)
    except DxbuildError as error:
        printer.error(error)
        if args.json:
            if error.file and printer.root:
                error.file = error.file.replace("\\", "/").removeprefix(printer.root.replace("\\", "/") + "/")
            sys.stdout.write(results.as_json(Report(False, diagnostics=[Message.of(error)])))
        return error.status


def _build(args: argparse.Namespace, printer: Printer) -> int:
    start, options, progress = time.perf_counter(), options_of(args), Progress(printer)
    files, manifest = find_manifest(options.directory)
    printer.root = files.root
    # Standard output is for JSON alone, whatever a plugin prints.
    with redirect_stdout(sys.stderr), Session(options, progress) as session:
        session.pool.spans = [] if args.trace else None
        workspace = load(options, files, manifest)
        _refuse_mistyped_command(args, workspace)
        try:
            report = session.build(workspace)
        finally:
            progress.clear()
    if session.interrupted:
        errors = [printer.format(message) for message in report.diagnostics if message.severity == "error"]
        printer.say("\n".join([*errors, "dxbuild: interrupted; what has finished is kept"]))
        return INTERRUPTED
    if for_host := args.stamp or args.depfile or args.header_list:
        from dxbuild.engine.depfile import write_for_host

        write_for_host(session, report.ok, args.stamp, args.depfile, args.header_list)
    if args.trace or args.slowest:
        from dxbuild.cli.console.timings import show_timings

        show_timings(session, printer, start, args.trace, args.slowest)
    folder = workspace.shown(workspace.project.folder).removesuffix("/")
    sys.stderr.write(results.as_text(report, printer, folder, time.perf_counter() - start))
    if args.json:
        sys.stdout.write(results.as_json(report))
    only_builds = not (for_host or args.trace or args.slowest or args.cache_upload)
    if report.ok and only_builds and (stamps := session.proof()):
        again = results.if_repeated(report)
        text = results.as_text(again, printer, folder, 0)
        quick.remember(args.arguments, stamps, results.as_json(again) if args.json else "", text)
    return 0 if report.ok else 1


def _refuse_mistyped_command(args: argparse.Namespace, workspace: Workspace) -> None:
    try:
        workspace.plan.select(args.targets[:1] if args.targets[:1] == args.arguments[:1] else ())
    except UsageError as error:
        near = did_you_mean(args.targets[0], [*COMMANDS, *workspace.project.targets]) or ""
        if (name := near.partition("'")[2].partition("'")[0]) in COMMANDS:
            error.remedy = f"did you mean `dxbuild {name}`?"
        raise
