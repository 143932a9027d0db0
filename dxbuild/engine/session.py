"""Builds of one project, one after another, with the workers, the cache and the state kept warm between."""

import itertools
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Self

from dxbuild.cache.results import Cache
from dxbuild.cache.sqlite import LocalStore
from dxbuild.diagnostics import Diagnostic
from dxbuild.engine.build import Build, Stop
from dxbuild.engine.history import History, claim, recall
from dxbuild.engine.options import Options
from dxbuild.engine.reporting import merged, summarise
from dxbuild.engine.state.lock import turn
from dxbuild.engine.state.publish import Publisher
from dxbuild.engine.steps.context import Context
from dxbuild.engine.workspace import Workspace
from dxbuild.files.atomic import cannot_write
from dxbuild.files.paths import cache_folder
from dxbuild.report import Report
from dxbuild.toolchain.choose import Toolchain
from dxbuild.workers import protocol
from dxbuild.workers.pool import Executor, Pool

_SAVE_SECONDS = 0.5
_BUILDS = itertools.count(1)
_HOOKS_OF_EVERY_BUILD = {"dxbuild_configure", "dxbuild_keep_variant", "dxbuild_build_finished"}


class Listener:
    """Hears how a build goes. Either method may raise `Stop`."""

    def waiting(self, folder: str) -> None:
        """Another build has the output folder."""

    def progress(self, run: Build) -> None:
        """Called many times a second."""


class Session:
    def __init__(self, options: Options, listener: Listener | None = None) -> None:
        self.options = options
        self.listener = listener or Listener()
        self.pool = self._new_pool()
        self.store = LocalStore(cache_folder())
        self.history: History | None = None
        self.run: Build | None = None  # the latest
        self.interrupted = False
        self._executor: Executor = self.pool
        self._compiler: str | None = None
        self._shared: Cache | None = None
        self._troubles: list[Diagnostic] = []  # with the shared cache or the cluster, in the latest build
        self._saved = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.pool.close()
        self.store.close()

    def build(
        self, workspace: Workspace, changed: set[str] | None = None, superseded: Report | None = None
    ) -> Report:
        """Build. With the names that have `changed` since the last build, only their users are judged.

        The report covers a `superseded` build's too.
        """
        asked = workspace.plan.select(self.options.targets)
        needed = workspace.plan.with_needs(asked)
        with turn(workspace.out, self.listener.waiting):
            earlier, history = self.run, self.history
            if changed is None or not (history and history.is_current(workspace)):
                earlier, history = None, recall(workspace, self.options.dxc, self.store)
                claim(workspace)
            self.history = history
            with ExitStack() as endings, self._new_run(history, endings) as run:
                run.run(needed, earlier, changed or set())
        warnings = [*workspace.warnings, *self._troubles]
        if self.store.trouble:
            message = f"the cache in '{self.store.folder}' cannot be used: {self.store.trouble}"
            warnings.append(
                Diagnostic("warning", message, remedy="set DXBUILD_CACHE_DIR to a writable folder")
            )
        report = merged(superseded, summarise(run, asked, needed, warnings))
        if run.failures or not run.stopped:
            workspace.announce(report)
        return report

    def proof(self) -> dict[str, int] | None:
        """Return stamps that hold only while another build would do nothing, if there are such stamps."""
        run, history = self.run, self.history
        if (
            not (run and history)
            or run.failures
            or run.held_back
            or run.stopped
            or self.store.trouble
            or self._troubles
        ):
            return None
        if any(plugin.hooks & _HOOKS_OF_EVERY_BUILD for plugin in history.workspace.plugins):
            return None
        return history.proof(run.good)

    def _new_pool(self) -> Pool:
        if self.options.jobs is None and "--jobserver-" in os.environ.get("MAKEFLAGS", ""):
            from dxbuild.workers.jobserver import slot_of

            return Pool(self.options.job_count, self.options.timeout, slot=slot_of(os.environ["MAKEFLAGS"]))
        return Pool(self.options.job_count, self.options.timeout)

    def _new_cache(self, endings: ExitStack) -> Cache:
        address = os.environ.get("DXBUILD_REMOTE_CACHE", "").strip()
        if not (address or self.options.cache_upload) or (self._shared and self._shared.rests):
            return Cache(self.store)
        from dxbuild.cache.remote.shared import SharedCache

        cache = self._shared = SharedCache(self.store, address, self.options.cache_upload)
        endings.callback(lambda: self._troubles.extend(cache.close()))
        return cache

    def _new_executor(self, toolchain: Toolchain, setup: protocol.Setup, endings: ExitStack) -> Executor:
        self.pool.begin(setup)
        if not self.options.cluster:
            return self.pool
        from dxbuild.cluster.executor import Cluster

        cluster = Cluster(self.options.cluster, self.pool, toolchain, self.options.timeout)
        endings.callback(lambda: self._troubles.extend(cluster.warnings()))
        endings.callback(cluster.close)
        cluster.begin(setup)
        return cluster

    @contextmanager
    def _new_run(self, history: History, endings: ExitStack) -> Iterator[Build]:
        workspace, toolchain, state, outputs, judge, readers = history
        if self._compiler not in (None, toolchain.digest):
            self.pool.close()
            self.pool = self._new_pool()
        self._compiler = toolchain.digest
        root, limit = workspace.project.root, self.options.max_memory
        setup = protocol.Setup(toolchain.library, toolchain.validator, root, limit, next(_BUILDS))
        self._troubles, cache = [], self._new_cache(endings)
        self._executor = self._new_executor(toolchain, setup, endings)
        publisher = Publisher(workspace, state, outputs, self.store, history.is_read)
        context = Context(
            self.options, workspace, toolchain, state, outputs, judge, publisher, cache, self._executor
        )
        run = self.run = Build(context, readers, self._tick)
        self._saved = time.monotonic()
        try:
            yield run
            cache.drain(lambda: self.listener.progress(run))
        except Stop:
            run.stopped = True
        except KeyboardInterrupt:
            run.stopped = self.interrupted = True
        finally:
            self._executor.cancel()
            self.store.settle()
            state.learn(workspace.files.take_learnt())
            try:
                outputs.close()
                state.close()
            except OSError as error:
                self.history = None
                if not run.failures:
                    raise cannot_write(state.journal.path, error) from None

    def _tick(self, run: Build) -> None:
        self.listener.progress(run)
        if time.monotonic() > self._saved + _SAVE_SECONDS:
            self.store.flush()
            with suppress(OSError):  # reported when the build ends
                run.records.journal.flush()
            self._saved = time.monotonic()
