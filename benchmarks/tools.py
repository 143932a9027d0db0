"""Time slow transforms with one job and with two, and in a second checkout: `python benchmarks/tools.py`."""

import argparse
import shutil
import statistics
import tempfile
from pathlib import Path

from peer import Dxbuild

PLUGIN = """
import time
import dxbuild

@dxbuild.hookimpl
def dxbuild_transform(data, options):
    with open(options["log"], "a") as log:
        log.write("ran\\n")
    end = time.process_time() + options["seconds"]
    while time.process_time() < end:
        pass
    return data + bytes(4)
"""


def write_project(folder, log, count, seconds):
    folder.mkdir()
    (folder / "slow.py").write_text(PLUGIN)
    (folder / "a.hlsl").write_text("float4 main() : SV_Target { return N; }\n")
    (folder / "dxbuild.toml").write_text(
        f'[shader.a]\nsource = "a.hlsl"\nprofile = "ps_6_0"\nformats = ["spirv"]\n'
        f"permutations = {{ N = {list(range(count))} }}\n"
        f"[plugin.slow]\npath = \"slow.py\"\nseconds = {seconds}\nlog = '{log}'\n"
    )


def measure(work, count, seconds):
    """Return the seconds and the number of transforms that ran, for each way of building."""
    log = work / "log.txt"
    write_project(work / "first", log, count, seconds)
    shutil.copytree(work / "first", work / "second")
    results = {}
    for name, checkout, jobs in [
        ("-j 1", "first", 1),
        ("-j 2", "first", 2),
        ("second checkout", "second", 2),
    ]:
        tool = Dxbuild(work / checkout, work, jobs)
        tool.clean(keep_cache=checkout == "second")
        log.write_text("")
        results[name] = tool.build(), len(log.read_text().split())
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--transforms", type=int, default=8)
    parser.add_argument("--seconds", type=float, default=0.5, help="of processor time, for each")
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    runs = []
    for _ in range(arguments.runs):
        with tempfile.TemporaryDirectory() as work:
            runs.append(measure(Path(work), arguments.transforms, arguments.seconds))
    medians = {name: statistics.median(run[name][0] for run in runs) for name in runs[0]}
    print("| Build | Time | Of `-j 1` | Transforms that ran |\n|---|---|---|---|")
    for name, median in medians.items():
        ran = max(run[name][1] for run in runs)
        print(f"| {name} | {median:.2f} s | {median / medians['-j 1']:.2f} | {ran} |")


if __name__ == "__main__":
    main()
