"""Run `dxbuild init` in this process, and read what it wrote through the real manifest loader."""

import io
import tomllib
from contextlib import chdir, redirect_stderr

from dxbuild.cli import main
from dxbuild.engine.steps.commands import arguments


class AnyFile:
    """A tree in which every name is a file, and no glob matches."""

    def spelling(self, name):
        return name

    def glob(self, pattern):
        return []


def init(project, *arguments, status=0):
    """Return what was printed."""
    with chdir(project.root), redirect_stderr(io.StringIO()) as printed:
        assert main(["init", *arguments]) == status, printed.getvalue()
    return printed.getvalue()


def commands(project, config="release"):
    """Return the DXC arguments and source for each output."""
    steps = project.load(config=config).plan.steps
    return {name: " ".join([*arguments(step), step.target.source]) for name, step in steps.items()}


def tables(project):
    return tomllib.loads((project.root / "dxbuild.toml").read_text(encoding="utf-8"))
