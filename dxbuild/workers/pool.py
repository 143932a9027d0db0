"""Run jobs on warm local workers, most urgent first. A crash, a hang or runaway memory fails one job."""

import heapq
import itertools
import subprocess
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any, NamedTuple, Protocol

import msgspec

from dxbuild.workers import protocol
from dxbuild.workers.process import Process, start

DEFAULT_TIMEOUT = 600.0
_SCANS_AT_ONCE = 16
_decode_reply = msgspec.msgpack.Decoder(protocol.Reply).decode

# Waits for leave to run a job for as long as its argument says that there is one; gives whether it got it.
Slot = Callable[[Callable[[], bool]], AbstractContextManager[bool]]


class Executor(Protocol):
    size: int  # how many jobs it runs at once

    def submit(self, job: protocol.Job, urgency: float = 0.0, label: str = "") -> Future[Any]:
        """Start `job`. The future's result is its reply, or a `Fault`."""

    def begin(self, setup: protocol.Setup) -> None:
        """Start a new build."""

    def cancel(self) -> None:
        """Drop all jobs. Their futures never finish."""

    def close(self) -> None: ...


class Span(NamedTuple):
    """One job's run, for a trace."""

    lane: int
    kind: str
    label: str
    start: float
    end: float


class _Queued(NamedTuple):
    rank: tuple[bool, float, int]
    job: protocol.Job
    future: Future[Any]
    label: str


class _Lane:
    """One thread and the worker that it feeds."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.process: Process | None = None
        self.deadline: float | None = None
        self.timed_out = False


class Pool:
    def __init__(
        self,
        size: int,
        timeout: float = DEFAULT_TIMEOUT,
        *,
        start: Callable[[], Process] = start,
        slot: Slot = lambda wanted: nullcontext(True),
    ) -> None:
        """`slot` is held around each order, to share the machine with other tools."""
        self.size = size
        self.spans: list[Span] | None = None
        self._timeout, self._start, self._slot = timeout, start, slot
        self._setup = protocol.Setup(None)
        self._queue: list[_Queued] = []
        self._numbers = itertools.count()
        self._lanes: list[_Lane] = []
        self._threads: list[threading.Thread] = []
        self._idle = 0
        self._warm = 0
        self._round = 0  # counts the cancellations
        self._changed = threading.Condition()
        self._closed = threading.Event()

    def begin(self, setup: protocol.Setup) -> None:
        self._setup = setup

    def warm(self, count: int) -> None:
        """Start workers ahead of their jobs."""
        with self._changed:
            self._warm = count
            while len(self._lanes) < min(count, self.size):
                self._add_lane()

    def submit(self, job: protocol.Job, urgency: float = 0.0, label: str = "") -> Future[Any]:
        future: Future[Any] = Future()
        # Scans go first: they are short, and they show which compiles are needed.
        rank = not isinstance(job, protocol.Scan), -urgency, next(self._numbers)
        with self._changed:
            heapq.heappush(self._queue, _Queued(rank, job, future, label))
            if len(self._queue) > self._idle and len(self._lanes) < self.size:
                self._add_lane()
            self._changed.notify()
        return future

    def cancel(self, grace: float = 0.1) -> None:
        """A job that ends within `grace` seconds spares its worker a restart."""
        with self._changed:
            self._queue.clear()
            self._round += 1
            for lane in self._lanes:
                lane.deadline = lane.deadline and min(lane.deadline, time.monotonic() + grace)

    def close(self) -> None:
        with self._changed:
            self._closed.set()
            self._changed.notify_all()
            for lane in self._lanes:
                if lane.process:
                    lane.process.kill()
        for thread in self._threads:
            thread.join(1)

    def _add_lane(self) -> None:
        if not self._lanes:
            threading.Thread(target=self._keep_time, daemon=True).start()
        self._lanes.append(_Lane(len(self._lanes)))
        self._idle += 1
        self._threads.append(threading.Thread(target=self._feed, args=(self._lanes[-1],), daemon=True))
        self._threads[-1].start()

    def _keep_time(self) -> None:
        while not self._closed.wait(0.05):
            with self._changed:
                for lane in self._lanes:
                    if lane.deadline and lane.process and time.monotonic() > lane.deadline:
                        lane.timed_out = True
                        lane.process.kill()

    def _feed(self, lane: _Lane) -> None:
        while self._wait_for_work(lane):
            with self._slot(lambda: bool(self._queue) and not self._closed.is_set()) as granted:
                batch, round = self._take(lane) if granted else ([], 0)
                try:
                    if batch:
                        self._run(lane, batch, round)
                except Exception as error:  # or the build would wait for these jobs for ever
                    if lane.process:
                        lane.process.close()
                    lane.process = None
                    self._finish(lane, batch, protocol.Fault(f"could not be given its job: {error}"), round)
        if lane.process:
            lane.process.close()

    def _wait_for_work(self, lane: _Lane) -> bool:
        if lane.number < self._warm:
            with suppress(OSError):  # reported when there is a job to fail
                self._revive(lane)
        with self._changed:
            self._changed.wait_for(lambda: self._queue or self._closed.is_set())
        return not self._closed.is_set()

    def _revive(self, lane: _Lane) -> Process:
        if lane.process and (lane.timed_out or lane.process.popen.poll() is not None):
            lane.process.close()
            lane.process = None
        if lane.process is None:
            if self._closed.is_set():
                raise OSError("the build has ended")
            lane.process, lane.timed_out = self._start(), False
        return lane.process

    def _take(self, lane: _Lane) -> tuple[list[_Queued], int]:
        with self._changed:
            batch = [heapq.heappop(self._queue)] if self._queue else []
            share = min(_SCANS_AT_ONCE, len(self._queue) // self.size)
            while batch and len(batch) < share and isinstance(self._queue[0].job, protocol.Scan):
                batch.append(heapq.heappop(self._queue))
            if batch:
                self._idle -= 1
                lane.deadline = time.monotonic() + self._timeout
            return batch, self._round

    def _run(self, lane: _Lane, batch: list[_Queued], round: int) -> None:
        try:
            process = self._revive(lane)
        except OSError as error:
            self._finish(
                lane, batch, protocol.Fault(f"cannot be started: {error}", "try fewer jobs with -j"), round
            )
            return
        with suppress(OSError):  # a dead worker shows when its reply is read
            order = protocol.Order(self._setup, [queued.job for queued in batch])
            protocol.write_frame(process.orders, msgspec.msgpack.encode(order))
        while batch:
            start = time.perf_counter()
            frame = protocol.read_frame(process.replies)
            reply = _decode_reply(frame) if frame else self._cause_of_death(lane, process)
            if self.spans is not None:
                kind = type(batch[0].job).__name__.lower()
                self.spans.append(Span(lane.number, kind, batch[0].label, start, time.perf_counter()))
            if isinstance(reply, protocol.Fault):
                lane.process = None
                process.close()
            self._finish(lane, batch, reply, round)

    def _finish(self, lane: _Lane, batch: list[_Queued], reply: protocol.Reply, round: int) -> None:
        """Answer the first job of `batch`. After a fault the others go back to the queue."""
        finished = batch.pop(0)
        with self._changed:
            wanted = round == self._round
            if isinstance(reply, protocol.Fault):
                for queued in batch if wanted else ():
                    heapq.heappush(self._queue, queued)
                batch.clear()
            if not batch:
                lane.deadline = None
                self._idle += 1
            elif wanted:
                lane.deadline = time.monotonic() + self._timeout
        if wanted:
            finished.future.set_result(reply)

    def _cause_of_death(self, lane: _Lane, process: Process) -> protocol.Fault:
        with suppress(subprocess.TimeoutExpired):
            process.popen.wait(1)
        status = process.close()
        if lane.timed_out:
            return protocol.Fault(
                f"did not finish in {self._timeout:g} seconds", "if it is only slow, raise --timeout"
            )
        if status == protocol.OUT_OF_MEMORY:
            remedy = "look for large unrolled loops, or raise --max-memory"
            return protocol.Fault(f"used more than {self._setup.max_memory} MB of memory", remedy)
        return protocol.Fault(process.describe_end())
