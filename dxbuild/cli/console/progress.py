"""Show how a long build goes: a bar on a terminal, plain lines elsewhere. A quick build shows nothing."""

import sys
import time

from dxbuild.cli.console.printer import Printer
from dxbuild.engine.build import Build
from dxbuild.engine.session import Listener

_BAR_AFTER, _BAR_EVERY = 0.5, 0.1
_LINE_EVERY = 3.0
_BAR_WIDTH = 24


class Progress(Listener):
    def __init__(self, printer: Printer) -> None:
        self._printer = printer
        self._run: Build | None = None
        self._start = self._due = 0.0
        self._drawn = 0
        self._failed: set[str] = set()
        self._said = ""

    def waiting(self, folder: str) -> None:
        self._printer.say(f"dxbuild: waiting for another build of {self._printer.path(folder)}")

    def progress(self, run: Build) -> None:
        now, terminal = time.monotonic(), self._printer.terminal
        if run is not self._run:
            self._run, self._start, self._failed = run, now, set()
            self._due = now + (_BAR_AFTER if terminal else _LINE_EVERY)
        if now < self._due or not run.total:
            return
        self._due = now + (_BAR_EVERY if terminal else _LINE_EVERY)
        self._name_failures(run)
        counts = f"{run.done:,}/{run.total:,}" + (f", {len(run.failures):,} failed" if run.failures else "")
        if terminal:
            filled = _BAR_WIDTH * run.done // run.total
            self._draw(f"[{'#' * filled:-<{_BAR_WIDTH}}] {counts}  {now - self._start:.0f} s")
        elif counts != self._said:
            self._said = counts
            self._printer.say(f"[{counts}] {now - self._start:.0f} s")

    def clear(self) -> None:
        if self._drawn:
            self._draw("")

    def _name_failures(self, run: Build) -> None:
        """Messages wait for the end, to be counted; meanwhile name each target that fails."""
        steps = run.workspace.plan.steps
        for step in filter(None, map(steps.get, run.failures)):
            if step.target.name not in self._failed:
                self._failed.add(step.target.name)
                self.clear()
                self._printer.say(f"{self._printer.paint('failed:', 'error')} {step.label}")

    def _draw(self, line: str) -> None:
        sys.stderr.write(f"\r{line:<{self._drawn}}" + ("" if line else "\r"))
        sys.stderr.flush()
        self._drawn = len(line)
