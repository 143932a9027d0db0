"""Time dxbuild against Ninja with a process for each shader: `python benchmarks/speed.py [PROJECT...]`.

Each figure is the median of rounds in which the tools take turns, and counts the whole command. A project
that is given is only read: both tools write to a temporary folder.
"""

import argparse
import os
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

import psutil
from chart import write_chart
from generated import COMMON, write_many, write_project
from peer import Dxbuild, Ninja, ShaderMake

PARTS = ("game", "many", "scale")


class Table:
    def __init__(self, rounds):
        self.rounds, self.rows = rounds, []
        print("| Build | dxbuild | Ninja | Ratio |\n|---|---|---|---|")

    def compare(self, name, ours, theirs, rounds=None):
        """`ours` and `theirs` each prepare, build and return seconds."""
        times = [(ours(), theirs()) for _ in range(rounds or self.rounds)]
        mine, other = map(statistics.median, zip(*times, strict=True))
        self.rows.append((name, mine, other))
        print(f"| {name} | {mine:.3f} s | {other:.3f} s | {mine / other:.2f} |", flush=True)
        return other


def cold(tool, **how):
    return lambda: (tool.clean(**how), tool.build())[1]


def edited(tool, path, text):
    """Append to a file and build. Another tool's edits are built first, untimed."""

    def run():
        tool.build()
        path.write_text(path.read_text() + text.format(time.time_ns() % 10**9))
        return tool.build()

    return run


def agree(ours, ninja):
    ninja.build(), ours.build()
    if different := ninja.differences(ours.out / "release"):
        sys.exit(f"{len(different)} outputs differ from Ninja's, such as {different[0]}")


def time_project(table, name, project, work, args):
    ours, ninja = Dxbuild(project, work, args.jobs), Ninja(project, work, args.jobs)
    name = f"{name} ({len(ninja.steps):,} variants)"
    ninja_cold = table.compare(f"Cold, {name}", cold(ours), cold(ninja))
    agree(ours, ninja)
    if args.shadermake:
        peer = ShaderMake(project, work, args.jobs, os.path.abspath(args.shadermake))
        table.compare(f"Cold, {name}, against ShaderMake", cold(ours), cold(peer))
    return ours, ninja, ninja_cold


def time_game(table, work, args):
    project = write_project(work / "project")
    ours, ninja, ninja_cold = time_project(table, "generated game", project, work, args)
    comment = project / COMMON, "// {}\n"
    table.compare("A comment edited in the common header", edited(ours, *comment), edited(ninja, *comment))
    agree(ours, ninja)
    ours.project = shutil.copytree(project, work / "second checkout")
    table.compare("Fresh checkout, warm cache", cold(ours, keep_cache=True), lambda: ninja_cold)
    agree(ours, ninja)
    print(
        f"(Ninja ran {ninja.real_dxc or 'benchmarks/driver.c, as there is no dxc program'}.)", file=sys.stderr
    )


def time_many(table, work, args):
    project = write_many(work / "project", 10_000)
    ours, ninja = Dxbuild(project, work, args.jobs), Ninja(project, work, args.jobs)
    agree(ours, ninja)
    table.compare("Nothing to do, 10,000 variants", ours.build, ninja.build, rounds=7 * args.rounds)
    edit = project / "lone.hlsl", "static float unused{} = 1;\n"
    table.compare(
        "One file edited, 10,000 variants", edited(ours, *edit), edited(ninja, *edit), 3 * args.rounds
    )


def time_scale(work, args):
    print("\n| Variants | Cold | Warm cache | One file edited | Nothing to do | Main process, peak |")
    print("|---|---|---|---|---|---|")
    for variants in (10_000, 100_000):
        project = write_many(work / f"{variants}/project", variants)
        ours = Dxbuild(project, project.parent, args.jobs)
        first, peak = _with_peak(ours)
        times = [first, cold(ours, keep_cache=True)()]
        times += [edited(ours, project / "lone.hlsl", "static float unused{} = 1;\n")(), ours.build()]
        cells = " | ".join(f"{seconds:.2f} s" for seconds in times)
        print(f"| {variants:,} | {cells} | {peak >> 20} MB |", flush=True)


def _with_peak(ours):
    start, peak = time.perf_counter(), 0
    variables = os.environ | {"DXBUILD_CACHE_DIR": str(ours.cache)}
    with (
        tempfile.TemporaryFile() as log,
        psutil.Popen(ours.command, cwd=ours.project, env=variables, stderr=log) as run,
    ):
        while run.poll() is None:
            peak = max(peak, run.memory_info().rss)
            time.sleep(0.02)
    if run.returncode:
        sys.exit("the build failed")
    return time.perf_counter() - start, peak


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "projects", nargs="*", metavar="PROJECT", help="a folder with a dxbuild.toml, to time too"
    )
    parser.add_argument("-j", "--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", nargs="*", choices=PARTS, default=PARTS, help="of the generated projects")
    parser.add_argument("--shadermake", metavar="PROGRAM", help="time this ShaderMake too")
    parser.add_argument("--chart", metavar="FILE", help="draw the table as SVG")
    args = parser.parse_args()
    table = Table(args.rounds)
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        if "game" in args.only:
            time_game(table, work / "game", args)
        for number, project in enumerate(args.projects):
            time_project(table, Path(project).resolve().name, project, work / str(number), args)
        if "many" in args.only:
            time_many(table, work / "many", args)
        if args.chart:
            write_chart(args.chart, table.rows)
        if "scale" in args.only:
            time_scale(work / "scale", args)


if __name__ == "__main__":
    main()
