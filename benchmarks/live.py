"""Time what a game waits for under `dxbuild serve`, beside Ninja: `python benchmarks/live.py [PART...]`.

The parts are `waits`, `start` and `memory`. For `waits`, --project and --header give a real project, which is
copied, and the header in it that all its shaders include.
"""

import argparse
import heapq
import json
import os
import shutil
import statistics
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
from generated import COMMON, EFFECT, write_many, write_project
from peer import Dxbuild, Ninja, timed

import dxbuild
from dxbuild.dxc.compilation import Compilation
from dxbuild.dxc.library import Dxc
from dxbuild.engine.steps import commands
from dxbuild.files.tracked import TrackedFiles

PARTS = ("waits", "start", "memory")
IN_USE = 5
# It changes the code of most shaders, so no cache and no slicing spares their compiles.
EDIT = "\n#define saturate(x) saturate((x) * {:.4f})\n"


class Served:
    """A running server and a client of it."""

    def __init__(self, project, work, jobs, *arguments):
        tool = Dxbuild(project, work, jobs)
        self.process = psutil.Popen(
            [tool.program, "serve", *tool.command[1:], *arguments],
            cwd=project,
            env=os.environ | {"DXBUILD_CACHE_DIR": str(tool.cache)},
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        assert json.loads(self.process.stdout.readline())["event"] == "listening"
        self.client = dxbuild.connect(project, out=tool.out)
        self.done = threading.Event()
        threading.Thread(target=self._read_events, daemon=True).start()

    def get(self, step):
        """Return the seconds that a request takes."""
        start = time.perf_counter()
        self.client.get(step.target.name, step.variant, format=step.format)
        return time.perf_counter() - start

    def forget(self, step):
        self.client.forget(step.target.name, step.variant, format=step.format)

    def _read_events(self):
        for line in self.process.stdout:
            if line.startswith(b'{"event":"done"'):
                self.done.set()


@contextmanager
def served(*arguments):
    server = Served(*arguments)
    try:
        yield server
    finally:
        server.client.close()
        server.process.terminate()
        server.process.wait()


class Edits:
    """Saves of the common header, each unlike all before."""

    def __init__(self, header):
        self._header, self._text, self._count = header, header.read_bytes(), 0
        self.save()

    def save(self):
        self._count += 1
        self._header.write_bytes(self._text + EDIT.format(1 + self._count / 64).encode())


def own_compile(ninja, step):
    """Return what a warm DXC alone takes for a step."""
    dxc, files, times = Dxc(str(ninja.library)), TrackedFiles(str(ninja.project)), []
    for _ in range(3):
        start = time.perf_counter()
        assert Compilation(dxc, step.target.source, commands.arguments(step), files.read).run().ok
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def on_cores(seconds, jobs):
    """Return how long compiles take on `jobs` cores, the longest first."""
    cores = [0.0] * jobs
    for each in sorted(seconds, reverse=True):
        heapq.heapreplace(cores, cores[0] + each)
    return max(cores)


def ninja_for(ninja, steps):
    outputs = [ninja.out / step.name for step in steps]
    return timed(["ninja", "-j", str(ninja.jobs), "-f", ninja.work / "build.ninja", *outputs], ninja.project)


def spread(steps, count):
    """Return steps of different targets, from all over the project."""
    by_target = list({step.target.name: step for step in steps}.values())
    return by_target[:: max(1, len(by_target) // count)][:count]


def changed_by_a_save(server, edits, steps):
    before = [server.client.get(step.target.name, step.variant, format=step.format) for step in steps]
    edits.save()
    after = [server.client.get(step.target.name, step.variant, format=step.format) for step in steps]
    for step in steps:
        server.forget(step)
    return [step for step, old, new in zip(steps, before, after, strict=True) if old != new]


def row(name, ours, own, theirs):
    cells = ["" if seconds is None else f"{seconds * 1000:,.1f} ms" for seconds in (ours, own, theirs)]
    print("|", " | ".join([name, *cells]), "|", flush=True)


def time_waits(project, header, work, args):
    edits, ninja = Edits(project / header), Ninja(project, work, args.jobs)
    with served(project, work, args.jobs, "--all") as server:
        server.done.wait()
        built = [server.get(step) for step in spread(ninja.steps, 20) * 50]
        for step in spread(ninja.steps, 20):
            server.forget(step)
        changing = changed_by_a_save(server, edits, spread(ninja.steps, 24))
        in_use, others = changing[::2][:IN_USE], changing[1::2]
        assert len(in_use) == IN_USE, "the edit changes too few shaders"
        for step in in_use:
            server.get(step)
        saves, requests = [], []
        for step in (others * args.rounds)[: args.rounds]:
            time.sleep(1.5)
            start = time.perf_counter()
            edits.save()
            assert all(server.client.next_change(60).data for _ in in_use)
            saves.append(time.perf_counter() - start)
            time.sleep(0.2)  # the rest is being built
            requests.append((step, server.get(step)))
            server.forget(step)
    own = {step.name: own_compile(ninja, step) for step in (*in_use, *(step for step, _ in requests))}
    start = time.time()
    whole = ninja.build()

    def arrival(step):
        return (ninja.out / step.name).stat().st_mtime - start

    five = on_cores([own[step.name] for step in in_use], args.jobs)
    row(
        "A save of the common header, to five shaders in use",
        statistics.median(saves),
        five,
        max(map(arrival, in_use)),
    )
    requests.sort(key=lambda request: request[1] - own[request[0].name])
    middle = statistics.median(arrival(step) for step, _ in requests)
    for name, (step, seconds) in (("median", requests[len(requests) // 2]), ("worst", requests[-1])):
        row(f"A request while all is being built ({name} overhead)", seconds, own[step.name], middle)
    row("A request for a variant that is built", statistics.median(built), None, ninja_for(ninja, in_use[:1]))
    edits.save()
    told = ninja_for(ninja, in_use)
    print(f"\nNinja's whole build takes {whole:.1f} s, and {told:.2f} s if it is told which five.\n")


def time_start(work, args):
    project, times = write_many(work / "project", 100_000), []
    for number in range(args.rounds):
        start = time.perf_counter()
        with served(project, work / f"round{number}", args.jobs) as server:
            server.client.get("lone")
            times.append(time.perf_counter() - start)
    ninja = Ninja(project, work, args.jobs)
    theirs = ninja_for(ninja, [step for step in ninja.steps if step.target.name == "lone"])
    row(
        "From a cold start among 100,000 variants, to the first shader",
        statistics.median(times),
        None,
        theirs,
    )


def follow_memory(work, args):
    """Each of 1,000 rounds has a save and ten requests, every 25th a pause, every 100th a new client."""
    project = write_many(work / "project", 100)
    print("\n| After | The server | Its workers | Its handles |\n|---|---|---|---|")
    with served(project, work, args.jobs) as server:
        for number in range(1, 1001):
            (project / "lone.hlsl").write_text(EFFECT.format(number=number + 0.25))
            server.client.get("lone")
            for request in range(9):
                variant = {"LEVEL": request % 5, "SKINNED": number % 2, "FOG": request % 2}
                server.client.get(f"effect/group0/effect{number % 5}", variant)
            if number % 25 == 0:
                time.sleep(1)  # as a person's pauses do, it lets old workers be renewed
            if number % 100 == 0:
                server.client.close()
                server.client = dxbuild.connect(project, out=work / "dxbuild")
            if number in (100, 500, 1000):
                main = server.process
                sizes = [
                    sum(each.memory_info().rss for each in some) / 2**20 for some in ([main], main.children())
                ]
                handles = main.num_handles() if os.name == "nt" else main.num_fds()
                after = f"{number:,} saves and {number * 10:,} requests"
                print(f"| {after} | {sizes[0]:.1f} MB | {sizes[1]:.0f} MB | {handles} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", default=PARTS)
    parser.add_argument("--project", type=Path)
    parser.add_argument("--header", default=COMMON)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=9)
    args = parser.parse_args()
    print("| Wait | dxbuild | Its own compiles | Ninja |\n|---|---|---|---|")
    for part in args.parts:
        with tempfile.TemporaryDirectory() as folder:
            work = Path(folder).resolve()
            if part == "start":
                time_start(work, args)
            elif part == "memory":
                follow_memory(work, args)
            elif args.project:
                ignored = shutil.ignore_patterns("build", ".git")
                time_waits(
                    shutil.copytree(args.project, work / "project", ignore=ignored), args.header, work, args
                )
            else:
                time_waits(write_project(work / "project"), COMMON, work, args)


if __name__ == "__main__":
    main()
