"""`dxbuild list`."""

import argparse
import json
import os

from dxbuild.cli.arguments import add_project_options, opened
from dxbuild.cli.console.printer import Printer, plural, table
from dxbuild.engine.explain import affected_by
from dxbuild.engine.state.records import open_records
from dxbuild.graph.plan import Step


def configure(parser: argparse.ArgumentParser) -> None:
    add_project_options(parser)
    add = parser.add_argument
    add("--affected-by", metavar="FILE", help="list only what a change to FILE would rebuild")
    add("--outputs", action="store_true", help="print the path of each output, one to a line")
    add("--json", action="store_true", help="print JSON")


def run(args: argparse.Namespace) -> int:
    with opened(args) as workspace:
        printer, steps = Printer(root=workspace.project.root), workspace.plan.select(args.targets)
        if args.affected_by:
            state = open_records(workspace.state_path)
            if unbuilt := sum(step.name not in state.by_name for step in steps):
                printer.say(
                    f"dxbuild: warning: the includes of {plural(unbuilt, 'variant')} are unknown until built"
                )
            given = args.affected_by.replace("\\", "/")
            paths = [os.path.abspath(given), os.path.join(workspace.project.root, given)]
            if not (path := next(filter(workspace.files.look, paths), None)):
                printer.say(f"dxbuild: warning: there is no file '{given}'")
            affected = set(affected_by(workspace, state, path or paths[1]))
            steps = [step for step in steps if step in affected]
    by_target: dict[str, list[Step]] = {}
    for step in steps:
        by_target.setdefault(step.target.name, []).append(step)
    folder = workspace.shown(workspace.project.folder)
    if args.json:
        targets = [
            {
                "name": name,
                "kind": own[0].target.kind,
                "profile": own[0].target.profile,
                "source": own[0].target.source,
            }
            | {"variants": len(own), "outputs": [folder + step.name for step in own]}
            for name, own in by_target.items()
        ]
        print(json.dumps({"targets": targets}))
    elif args.outputs:
        print("".join(f"{printer.path(folder + step.name)}\n" for step in steps), end="")
    else:
        rows = [
            [name, own[0].target.kind, own[0].target.profile, f"{len(own):,}", _origin(own[0])]
            for name, own in by_target.items()
        ]
        if rows:
            print(table([["TARGET", "KIND", "PROFILE", "VARIANTS", "FROM"], *rows]))
        printer.say(f"{plural(len(by_target), 'target')}, {plural(len(steps), 'variant')}")
    return 0


def _origin(step: Step) -> str:
    return step.target.source or " + ".join(step.target.libraries)
