"""Append what each build changed to a log, which a running game could follow."""

from dataclasses import dataclass
from pathlib import Path

import dxbuild

PROJECT = Path(__file__).parent.parent


@dataclass
class Options:
    file: str


@dxbuild.hookimpl
def dxbuild_options():
    return Options


@dxbuild.hookimpl
def dxbuild_build_finished(report, options):
    with open(PROJECT / options.file, "a", encoding="utf-8") as log:
        log.writelines(f"{output.path}\n" for output in report.outputs if output.changed)
