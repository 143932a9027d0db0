"""`dxbuild clean`."""

import argparse
import os

from dxbuild.cli.arguments import add_project_options, located
from dxbuild.cli.console.printer import Printer, plural
from dxbuild.cli.console.progress import Progress
from dxbuild.engine.clean import clean
from dxbuild.engine.load import read_without_targets


def configure(parser: argparse.ArgumentParser) -> None:
    add_project_options(parser, targets=False)
    parser.epilog = "Without --config, every config is cleaned. The cache is kept."


def run(args: argparse.Namespace) -> int:
    with located(args) as found:
        project, _ = read_without_targets(*found)
    printer, out = Printer(root=project.root), os.path.normpath(os.path.join(project.root, project.out))
    removed = clean(out, args.config and project.config, Progress(printer).waiting)
    printer.say(f"dxbuild: removed {plural(len(removed), 'file')} from {printer.path(out)}")
    return 0
