"""Builds of one project, one after another, with the workers, the cache and the state kept warm between."""

import itertools
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Self

from dxbuild.cache.results import Cache
from dxbuild.cache.sqlite import LocalStore
from dxbuild.diagnostics import Diagnostic
from dxbuild.engine.build import Build, Stop
from dxbuild.engine.freshness.history import History, claim, recall
from dxbuild.engine.options import Options
from dxbuild.engine.reporting import merged, shown_file, summarise
from dxbuild.engine.state.lock import turn
from dxbuild.engine.state.records import Records
from dxbuild.engine.steps.produce import Producer
from dxbuild.engine.workspace import Workspace
from dxbuild.errors import DxbuildError
from dxbuild.files.atomic import cannot_write
from dxbuild.files.paths import cache_folder
from dxbuild.graph.plan import Step
from dxbuild.report import Message, Report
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
        self.memory: History | None = None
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
            earlier, memory = self.run, self.memory
            if changed is None or not (memory and memory.is_current(workspace)):
                earlier, memory = None, recall(workspace, self.options.dxc, self.store)
                claim(workspace)
            self.memory = memory
            with ExitStack() as endings, self._new_run(memory, endings) as run:
                self._bring_up_to_date(run, memory, needed, earlier, changed or set())
        warnings = [*workspace.warnings, *self._troubles]
        if self.store.trouble:
            message = f"the cache in '{self.store.folder}' cannot be used: {self.store.trouble}"
            warnings.append(
                Diagnostic("warning", message, remedy="set DXBUILD_CACHE_DIR to a writable folder")
            )
        report = merged(superseded, summarise(run, asked, needed, warnings))
        for plugin in workspace.plugins if not run.stopped or run.failures else ():
            try:
                plugin.call("dxbuild_build_finished", report=report)
            except DxbuildError as error:
                report.ok, error.file = False, error.file and shown_file(error.file, workspace.files)
                report.diagnostics.append(Message.of(error))
        return report

    def proof(self) -> dict[str, int] | None:
        """Return stamps that hold only while another build would do nothing, if there are such stamps."""
        run, memory = self.run, self.memory
        if not (run and memory) or run.failures or run.stopped or self.store.trouble or self._troubles:
            return None
        if any(plugin.hooks & _HOOKS_OF_EVERY_BUILD for plugin in memory.workspace.plugins):
            return None
        return memory.proof(run.good)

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
    def _new_run(self, memory: History, endings: ExitStack) -> Iterator[Build]:
        workspace, toolchain, state, outputs, judge = memory
        if self._compiler not in (None, toolchain.digest):
            self.pool.close()
            self.pool = self._new_pool()
        self._compiler = toolchain.digest
        root, limit = workspace.project.root, self.options.max_memory
        setup = protocol.Setup(toolchain.library, toolchain.validator, root, limit, next(_BUILDS))
        self._troubles, cache = [], self._new_cache(endings)
        self._executor = self._new_executor(toolchain, setup, endings)
        producer = Producer(workspace.files, toolchain, judge, cache, self._executor)
        run = self.run = Build(workspace, state, outputs, judge, producer, self.options.fail_fast)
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
            state.learn(workspace.files.learnt)
            workspace.files.learnt.clear()
            try:
                outputs.close()
                state.close()
            except OSError as error:
                self.memory = None
                if not run.failures:
                    raise cannot_write(state.journal.path, error) from None

    def _bring_up_to_date(
        self, run: Build, memory: History, needed: Sequence[Step], earlier: Build | None, changed: set[str]
    ) -> None:
        workspace, _, state, _, judge = memory
        window, tick = 512 + 16 * self._executor.size, self._ticker(run, state)
        stale = judge.inputs.forget(changed)
        run.prepare()
        if earlier:
            run.resume(earlier)
            run.update(workspace.plan.with_users(earlier.readers(stale, changed), needed), window, tick)
            run.update(workspace.plan.with_users(run.in_doubt(needed), needed), window, tick)
        else:
            run.update(needed, window, tick)
        # A PDB that several steps share may have passed to another of them.
        owners = {users[0] for users in state.pdb_users.values()} & run.good
        if orphaned := {name for name in owners if judge.altered_outputs(state.records[name])}:
            run.update([step for step in needed if step.name in orphaned], window, tick)
        run.collect()
        run.publisher.sweep(complete=not run.failures and len(needed) == len(workspace.plan.steps))

    def _ticker(self, run: Build, state: Records) -> Callable[[], None]:
        self._saved = time.monotonic()

        def tick() -> None:
            self.listener.progress(run)
            if time.monotonic() > self._saved + _SAVE_SECONDS:
                self.store.flush()
                with suppress(OSError):  # reported when the build ends
                    state.journal.flush()
                self._saved = time.monotonic()

        return tick
