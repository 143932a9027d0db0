"""Build again whenever something that the last build looked at has really changed."""

import os
import time
from collections.abc import Generator
from contextlib import suppress
from queue import Empty
from typing import NamedTuple

import dxbuild
from dxbuild.engine.build import Build, Stop
from dxbuild.engine.load import find_manifest, load
from dxbuild.engine.options import Options
from dxbuild.engine.reporting import merged
from dxbuild.engine.session import Listener, Session
from dxbuild.engine.watch.events import Observation, Touch
from dxbuild.engine.workspace import Workspace
from dxbuild.errors import DxbuildError
from dxbuild.files.paths import real_path
from dxbuild.files.stamps import stamp
from dxbuild.files.tracked import TrackedFiles
from dxbuild.hooks.loading import is_installed
from dxbuild.report import Message, Report

_QUIET_SECONDS = 0.005  # between the events of one save
_BURST_SECONDS = 0.05  # between the files of a branch switch
_HALF_SAVED_SECONDS = 0.15  # for a file that is missing or empty to be written
_LONGEST_WAIT_SECONDS = 1.0
_POLL_SECONDS = 0.25
_CHECK_SECONDS = 2.0  # systems drop events, so stamps are compared now and then even without --poll
_BURST = 8


class Rebuild(NamedTuple):
    report: Report
    causes: list[str]  # the files that changed
    seconds: float


class Watcher(Listener):
    def __init__(self, options: Options, listener: Listener, poll: bool = False) -> None:
        self.files, self._manifest = find_manifest(options.directory)
        self.workspace: Workspace | None = None
        self.trouble: str | None = None  # why it polls though it was not asked to
        self._options, self._listener = options, listener
        self._session = Session(options, self)
        self._observation = None if poll else Observation(self.files.root, self._matters)
        self._structure: set[str] = set()  # the names that loading the project looked at
        self._changed: set[str] = set()
        self._out = ""  # the folder that builds write
        self._reload = True
        self._listings_in_doubt = False
        self._covered: tuple[TrackedFiles, int] | None = None
        self._folders: set[str] = set()
        self._next_look = 0.0  # when a long build next looks for changes that no event reports

    def rebuilds(self) -> Generator[Rebuild, None, None]:
        """Build now, and then after each change, until interrupted."""
        try:
            with self._session:
                self._session.pool.warm(self._options.job_count)
                while True:
                    yield self._rebuild()
                    self._wait_for_change()
        finally:
            if self._observation:
                self._observation.close()

    def waiting(self, folder: str) -> None:
        self._listener.waiting(folder)

    def progress(self, run: Build) -> None:
        self._listener.progress(run)
        if self._observation and not self._observation.touches.empty() and self._examine(self._touches(0)):
            raise Stop
        if time.monotonic() > self._next_look:
            start = time.monotonic()
            if (self._cover() if self._observation else self._stamps_differ()) and self._examine(None):
                raise Stop
            self._next_look = start + max(_POLL_SECONDS, 20 * (time.monotonic() - start))

    def _rebuild(self) -> Rebuild:
        """Build until a build is not superseded. The report covers those that were, too."""
        start, causes, report, retried = time.monotonic(), set[str](), None, False
        while True:
            causes |= {self.files.display(name) for name in self._changed}
            report = self._build(report)
            if self._session.interrupted:
                raise KeyboardInterrupt
            if self._changed or self._reload:
                continue
            # A file that was saved just before it was first looked at sends no event that we would follow.
            if retried or not (self.workspace and self._session.run and self._session.run.unsteady):
                return Rebuild(report, sorted(causes), time.monotonic() - start)
            retried = True
            self._examine(None)

    def _build(self, superseded: Report | None) -> Report:
        changed, self._changed, reload, self._reload = self._changed, set(), self._reload, False
        self._next_look = time.monotonic() + _POLL_SECONDS
        try:
            if reload or self.workspace is None:
                self.workspace, self.files = None, TrackedFiles(self.files.root)
                try:
                    self.workspace = load(self._options, self.files, self._manifest)
                finally:
                    self._structure = self.files.names()
                self._out = real_path(os.path.join(self.workspace.out, self.workspace.project.folder))
                self._cover()
            return self._session.build(self.workspace, changed, superseded)
        except DxbuildError as error:
            self.workspace = None
            error.file = error.file and self.files.display(
                self.files.folders.relative(error.file) or error.file
            )
            return merged(superseded, Report(False, diagnostics=[Message.of(error)]))

    def _wait_for_change(self) -> None:
        # What happened before a watch began, no event will tell.
        found = self._examine(None) if self._cover() else self._check_listings()
        interval = 0.0
        while not found:
            interval = max(interval, _CHECK_SECONDS if self._observation else _POLL_SECONDS)
            if touches := self._touches(interval):
                found = self._examine(touches) or self._check_listings()
                unsteady = self._session.run is not None and self._session.run.unsteady
                found = found or (unsteady and any(self.files.may_be_known(touch.path) for touch in touches))
            else:
                start = time.monotonic()
                found = self._stamps_differ() and self._examine(None)
                interval = (time.monotonic() - start) * (50 if self._observation else 4)
            if not found and self._cover():
                found = self._examine(None)

    def _stamps_differ(self) -> bool:
        folders = self.files.folders
        touched = [path for path, noted in folders.stamps.items() if stamp(path) != noted]
        differ, folders.young = bool(touched) or folders.young, False
        if touched and not self._observation:
            time.sleep(_BURST_SECONDS)
        for path in touched:
            folders.note(path)
        return differ

    def _touches(self, timeout: float) -> list[Touch]:
        """Wait for an event, and then for the rest of the same save or checkout."""
        if self._observation is None:
            time.sleep(timeout)
            return []
        touches: dict[Touch, None] = {}
        deadline = time.monotonic() + timeout
        with suppress(Empty):
            while not touches or time.monotonic() < deadline:
                pause = _pause_after(list(touches), self.files) if touches else min(timeout, 0.25)
                try:
                    touch = self._observation.touches.get(timeout=pause)
                except Empty:
                    if touches or time.monotonic() >= deadline:
                        raise
                    continue  # on Windows, Ctrl-C does not end a wait
                if not touches:
                    deadline = time.monotonic() + _LONGEST_WAIT_SECONDS
                touches[touch] = None
        return list(touches)

    def _examine(self, touches: list[Touch] | None) -> bool:
        """Look again at what `touches` may mean (None: at everything), and say whether to build."""
        everything = touches is None or len(touches) > _BURST or any(map(self._is_folder, touches))
        changed = self.files.refresh(None if everything else [touch.path for touch in touches or ()])
        self._changed |= changed
        self._listings_in_doubt |= everything or any(touch.listing for touch in touches or ())
        self._reload |= bool(changed & self._structure) or bool(changed and self.workspace is None)
        # Globs are slow to check, so after a plain save that waits until the outputs are replaced.
        if everything or not all(map(self.files.look, changed)):
            self._check_listings()
        return bool(changed) or self._reload

    def _check_listings(self) -> bool:
        if self._listings_in_doubt:
            self._listings_in_doubt = False
            self._reload |= not self.files.listings_hold()
        return self._reload

    def _is_folder(self, touch: Touch) -> bool:
        """A link to a folder, and on Windows a deleted folder, are reported as files."""
        return touch.folder or (
            touch.listing and (touch.path in self.files.folders.listed or os.path.isdir(touch.path))
        )

    def _matters(self, touch: Touch) -> bool:
        name = os.path.basename(touch.path)
        if name.startswith(".dxbuild"):
            return False
        if self.files.may_be_known(touch.path):
            return True
        # Of our own writes, only a new folder can matter: an include path may lead through it.
        ours = bool(self._out) and touch.path.startswith(self._out + os.sep)
        return touch.listing and (touch.folder or not ours)

    def _cover(self) -> bool:
        """Watch the folder of each path that was looked at, or its nearest ancestor that exists."""
        if self._observation is None:
            return False
        noted = self.files.folders
        if self._covered != (self.files, len(noted.stamps)):
            self._covered = self.files, len(noted.stamps)
            self._folders = set(map(os.path.dirname, noted.stamps)) | noted.listed
            self._folders -= {folder for folder in self._folders if _is_installed_code(folder)}
            self._folders -= (
                {os.path.dirname(self.files.root)}
                - noted.listed
                - set(map(os.path.dirname, self.files.found()))
            )
        try:
            return self._observation.cover(map(_nearest_existing, self._folders))
        except OSError as error:
            self._observation.close()
            self._observation, self.trouble = None, error.strerror or str(error)
            return True


def _pause_after(touches: list[Touch], files: TrackedFiles) -> float:
    if len(touches) > _BURST:
        return _BURST_SECONDS
    known = (touch.path for touch in touches if files.may_be_known(touch.path))
    return _HALF_SAVED_SECONDS if not all(map(_has_content, known)) else _QUIET_SECONDS


def _has_content(path: str) -> bool:
    try:
        return os.path.getsize(path) > 0
    except OSError:
        return False


def _is_installed_code(folder: str) -> bool:
    return is_installed(folder) or folder.startswith(os.path.dirname(dxbuild.__file__) + os.sep)


def _nearest_existing(folder: str) -> str:
    while not os.path.isdir(folder) and os.path.dirname(folder) != folder:
        folder = os.path.dirname(folder)
    return real_path(folder)
