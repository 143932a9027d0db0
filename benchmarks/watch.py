"""Time `dxbuild watch` from save to output, and follow its memory: `python benchmarks/watch.py`."""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path

import psutil
from generated import EFFECT, write_many
from peer import Dxbuild

from dxbuild.cache.sqlite import LocalStore
from dxbuild.dxc.library import Dxc
from dxbuild.files.tracked import TrackedFiles
from dxbuild.toolchain.choose import Requirement, choose


def compile_time(project):
    """Return what DXC alone takes for `lone.hlsl`, warm."""
    with closing(LocalStore(str(project.parent / "cache"))) as store:
        dxc = Dxc(choose(Requirement(), TrackedFiles(str(project)), store).library)

    def include(name):
        path = project / name
        return path.read_bytes() if path.is_file() else None

    times = []
    for _ in range(21):
        start = time.perf_counter()
        assert dxc.compile(include("lone.hlsl"), ["-T", "ps_6_0", "-Iinclude", "-DLEVEL=0"], include).ok
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def footprint(process):
    family = [process, *process.children()]
    handles = sum(member.num_handles() if os.name == "nt" else member.num_fds() for member in family)
    return f"{sum(member.memory_info().rss for member in family) >> 20} MB, {handles} handles"


def measure(work, variants, saves):
    project = write_many(work / "project", variants)
    tool = Dxbuild(project, work, os.cpu_count())
    source, output = project / "lone.hlsl", tool.out / "release/lone.dxil"
    command, variables = (
        [tool.program, "watch", "--json", *tool.command[1:]],
        {"DXBUILD_CACHE_DIR": str(tool.cache)},
    )
    watcher = psutil.Popen(
        command, cwd=project, env=os.environ | variables, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    )
    replaced, reported, footprints = [], [], []
    try:
        watcher.stdout.readline()
        time.sleep(1)
        for number in range(1, saves + 1):
            start = time.time()
            # Half of the saves write in place, and half write and rename.
            written = source if number % 2 else source.with_suffix(".tmp")
            written.write_text(EFFECT.format(number=number + 0.25))
            written.replace(source)
            line = watcher.stdout.readline()
            reported.append(time.time() - start)
            assert json.loads(line)["counts"]["compiled"] == 1
            replaced.append(output.stat().st_mtime - start)
            if number in (saves // 10, saves):
                footprints.append(footprint(watcher))
            time.sleep(0.05)
    finally:
        watcher.terminate()
        watcher.communicate()
    times = [compile_time(project), statistics.median(replaced), statistics.quantiles(replaced, n=20)[-1]]
    cells = [f"{1000 * seconds:.0f} ms" for seconds in [*times, statistics.median(reported)]]
    print("|", " | ".join([f"{variants + 1:,}", *cells, *footprints]), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--saves", type=int, default=1000)
    saves = parser.parse_args().saves
    head = ["Variants", "DXC alone", "Save to output", "95th percentile", "Save to JSON line"]
    print(
        "|", " | ".join([*head, f"After {saves // 10:,} saves", f"After {saves:,}"]), "|\n" + "|---" * 7 + "|"
    )
    for variants in (100, 10_000):
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(folder), variants, saves)


if __name__ == "__main__":
    main()
