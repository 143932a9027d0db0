"""Measure what each first-party plugin adds to the processor time of a project's cold build.

    python benchmarks/plugins.py PROJECT

PROJECT holds a `dxbuild.toml` without plugins, and all that it refers to. It is copied, and compiled once.
Each plugin then runs on the cached compiles, so that their noise does not hide it. It needs Linux.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

TABLES = {
    "reflect": "[plugin.reflect]",
    "budget": "[plugin.budget]\ninstructions = 1000000",
    "strip": "[plugin.strip]",
    "header": "[plugin.header]",
    "pack": "[plugin.pack]",
}


def build(project: Path, cache: Path, config: str) -> float:
    """Build a fresh checkout, and return the processor seconds of dxbuild and its workers."""
    shutil.rmtree(project / "build", ignore_errors=True)
    command = [sys.executable, "-m", "dxbuild", "-j1", "--config", config, "--out", "build"]
    environment = os.environ | {"DXBUILD_CACHE_DIR": str(cache)}
    before = os.times()
    subprocess.run(command, cwd=project, env=environment, check=True, capture_output=True)
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("--config", default="release")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--plugins", nargs="+", choices=TABLES, default=list(TABLES))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        project, compiled, cache = (Path(folder, name) for name in ("project", "compiled", "cache"))
        shutil.copytree(arguments.project, project)
        manifest = (project / "dxbuild.toml").read_text(encoding="utf-8")
        cold = build(project, compiled, arguments.config)

        def with_table(table: str) -> tuple[float, float]:
            """Return the median time in a first checkout, and in a second one that shares its cache."""
            (project / "dxbuild.toml").write_text(f"{manifest}\n{table}\n", encoding="utf-8")
            first, second = [], []
            for _ in range(arguments.runs):
                shutil.rmtree(cache, ignore_errors=True)
                shutil.copytree(compiled, cache)
                first.append(build(project, cache, arguments.config))
                second.append(build(project, cache, arguments.config))
            return statistics.median(first), statistics.median(second)

        _, bare = with_table("")
        print(f"cold build: {cold:.2f} s of processor; from the cache: {bare:.2f} s")
        for name in arguments.plugins:
            first, second = (seconds - bare for seconds in with_table(TABLES[name]))
            print(
                f"{name:8} adds {first:.2f} s ({first / cold:.0%}), and {second:.2f} s in a second checkout"
            )


if __name__ == "__main__":
    main()
