"""Time the container commands on many files, beside a loop over obj2yaml: `python benchmarks/containers.py`.

The files are copies of those in --source that obj2yaml can read: by default, the small samples of the tests.
"""

import argparse
import itertools
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SAMPLES = Path(__file__).parent.parent / "tests" / "vectors" / "signed"
COMMANDS = ("dump", "inspect", "reflect", "verify")


def copy_samples(source, folder, count, obj2yaml):
    """Fill `folder` with `count` containers from `source`, starting again when they run out."""
    readable = []
    for path in sorted(source.rglob("*")):
        is_container = path.is_file() and path.read_bytes().startswith(b"DXBC")
        if is_container and subprocess.run([obj2yaml, path], capture_output=True).returncode == 0:
            readable.append(path)
        if len(readable) == count:
            break
    folder.mkdir()
    for number, path in zip(range(count), itertools.cycle(readable)):
        shutil.copy(path, folder / f"{number:05}.dxil")
    return sorted(folder.iterdir())


def timed(commands, output):
    """Return the seconds that `commands` take, one after another, as they print into the file `output`."""
    with open(output, "wb") as stream:
        start = time.perf_counter()
        for command in commands:
            done = subprocess.run(command, stdout=stream, stderr=subprocess.PIPE)
            if done.returncode:
                sys.exit(f"{command} failed:\n{done.stderr.decode()[-2000:]}")
        return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--source", type=Path, default=SAMPLES, help="a folder of compiled shaders")
    parser.add_argument("--files", type=int, nargs="+", default=[1, 1000])
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    obj2yaml = (
        shutil.which("obj2yaml-22") or shutil.which("obj2yaml") or sys.exit("obj2yaml is not installed")
    )
    dxbuild = shutil.which("dxbuild", path=os.path.dirname(sys.executable))
    print("| Files | Command | Seconds | Against the loop |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as work:
        os.environ["DXBUILD_CACHE_DIR"] = os.path.join(work, "cache")
        for count in args.files:
            folder = Path(work, str(count))
            files = copy_samples(args.source, folder, count, obj2yaml)
            contenders = {"a loop over `obj2yaml`": [[obj2yaml, path] for path in files]}
            contenders |= {f"`{name}`": [[dxbuild, "container", name, folder]] for name in COMMANDS}
            times = {name: [] for name in contenders}
            for _ in range(args.runs):
                for name, commands in contenders.items():
                    times[name].append(timed(commands, Path(work, "output")))
            loop = statistics.median(next(iter(times.values())))
            for name, seconds in times.items():
                median = statistics.median(seconds)
                print(f"| {count:,} | {name} | {median:.3f} | {median / loop:.2f} |", flush=True)


if __name__ == "__main__":
    main()
