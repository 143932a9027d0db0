"""Run `dxbuild init` in this process, and read what it wrote through the real manifest loader."""

import io
from contextlib import chdir, redirect_stderr

from dxbuild.cli import main
from dxbuild.engine.steps.commands import arguments


def init(project, *arguments, status=0):
    """Return what was printed."""
    with chdir(project.root), redirect_stderr(io.StringIO()) as printed:
        assert main(["init", *arguments]) == status, printed.getvalue()
    return printed.getvalue()


def commands(project, config="release"):
    """Return the DXC arguments and source for each output."""
    steps = project.load(config=config).plan.steps
    return {name: " ".join([*arguments(step), step.target.source]) for name, step in steps.items()}
