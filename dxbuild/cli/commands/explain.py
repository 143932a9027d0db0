"""`dxbuild explain`."""

import argparse
import json
from contextlib import closing

from dxbuild.cache.sqlite import LocalStore
from dxbuild.cli.arguments import add_compiler_option, add_project_options, opened
from dxbuild.cli.console.printer import plural
from dxbuild.engine.explain import explain, explain_collected
from dxbuild.engine.history import recall
from dxbuild.files.paths import cache_folder
from dxbuild.graph.plan import Step


def configure(parser: argparse.ArgumentParser) -> None:
    add_project_options(parser)
    add_compiler_option(parser)
    parser.add_argument("--json", action="store_true", help="print JSON, with every variant that would run")


def run(args: argparse.Namespace) -> int:
    with opened(args) as workspace, closing(LocalStore(cache_folder())) as store:
        memory = recall(workspace, args.dxc, store)
        verdicts = list(explain(memory, args.targets))
        plugins = {name: list(map(str, reasons)) for name, reasons in explain_collected(memory).items()}
    running = [(step, tuple(map(str, reasons))) for step, reasons in verdicts if reasons]
    if args.json:
        steps = [
            {"target": step.target.name, "variant": step.variant, "reasons": why} for step, why in running
        ]
        print(json.dumps({"steps": steps, "plugins": plugins}))
        return 0
    groups: dict[tuple[str, tuple[str, ...]], list[Step]] = {}
    for step, why in running:
        groups.setdefault((step.target.name, why), []).append(step)
    for (name, why), alike in groups.items():
        subject = alike[0].label if len(alike) == 1 else f"{name} ({plural(len(alike), 'variant')})"
        print(f"{subject}: {'; '.join(why)}")
    for name, reasons in plugins.items():
        print(f"plugin {name}: {'; '.join(reasons)}")
    if running:
        print(f"{len(running):,} of {plural(len(verdicts), 'step')} would run; some may be in the cache")
    else:
        print(
            f"{'no step' if plugins else 'nothing'} would run: {plural(len(verdicts), 'output')} up to date"
        )
    return 0
