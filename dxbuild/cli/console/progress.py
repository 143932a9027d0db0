"""Show how a build goes: each error when it is first seen, and a bar or plain lines if it takes long."""

import sys
import time

from dxbuild.cli.console.printer import Printer
from dxbuild.engine.build import Build, Listener
from dxbuild.engine.reporting import messages_of
from dxbuild.graph.model import Step

_BAR_AFTER, _BAR_EVERY = 0.5, 0.1
_LINE_EVERY = 3.0
_BAR_WIDTH = 24


class Progress(Listener):
    """Prints to standard error while builds run."""

    def __init__(self, printer: Printer) -> None:
        self._printer = printer
        self._build: Build | None = None
        self._start = self._due = 0.0
        self._drawn = 0
        self._last_counts = ""

    def waiting(self, folder: str) -> None:
        self._printer.say(f"dxbuild: waiting for another build of {self._printer.path(folder)}")

    def progress(self, build: Build) -> None:
        now, terminal = time.monotonic(), self._printer.terminal
        if build is not self._build:
            self._build, self._start = build, now
            self._due = now + (_BAR_AFTER if terminal else _LINE_EVERY)
        if now < self._due or not build.total:
            return
        self._due = now + (_BAR_EVERY if terminal else _LINE_EVERY)
        counts = f"{build.done:,}/{build.total:,}"
        if build.failures:
            counts += f", {len(build.failures):,} failed"
        if terminal:
            filled = _BAR_WIDTH * build.done // build.total
            self._draw(f"[{'#' * filled:-<{_BAR_WIDTH}}] {counts}  {now - self._start:.0f} s")
        elif counts != self._last_counts:
            self._last_counts = counts
            self._printer.say(f"[{counts}] {now - self._start:.0f} s")

    def finished(self, build: Build, step: Step) -> None:
        if step.name not in build.failures:
            return
        for message in messages_of(build, step):
            if message.severity == "error" and message.identity not in self._printer.said:
                self._printer.said.add(message.identity)
                self.clear()
                self._printer.say(self._printer.format(message))

    def clear(self) -> None:
        if self._drawn:
            self._draw("")

    def _draw(self, line: str) -> None:
        sys.stderr.write(f"\r{line:<{self._drawn}}" + ("" if line else "\r"))
        sys.stderr.flush()
        self._drawn = len(line)
