"""Run requests on threads, and give up on a server that is too slow to help.

A socket's timeout misses a server that trickles, and a dead network share has none. So the build waits only
for futures, which a clock ends, and the threads are daemons that may be left behind.
"""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from queue import SimpleQueue
from typing import Any, TypeVar

from dxbuild.cache.remote.backend import Progress, Trouble

T = TypeVar("T")
CONNECTIONS = 32
GRACE_SECONDS = 0.5  # a request is late after this long, plus the time that its bytes earn
PATIENCE_SECONDS = 2.0  # how much lateness, of all requests under way, ends the wait
_BYTES_A_SECOND = 16 << 10
_MOST_EARNED_SECONDS = 6.0
_TOLERATED = 0.2  # the share of requests that may be late at no cost
_TICK_SECONDS = 0.05


class Traffic:
    def __init__(self) -> None:
        self.trouble: Trouble | None = None  # why it stopped
        self.stopped = threading.Event()
        self._queue: SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = SimpleQueue()
        self._unfinished: set[Future[Any]] = set()
        self._due: dict[int, float] = {}  # by thread
        self._threads = 0
        self._answered = False
        self._lock = threading.Lock()

    def start(self, work: Callable[[], T]) -> Future[T | None]:
        """The result is None if the traffic stops first. `Trouble` from `work` stops it."""
        future: Future[T | None] = Future()
        with self._lock:
            if self.stopped.is_set():
                future.set_result(None)
            else:
                self._unfinished.add(future)
                self._queue.put((future, work))
                self._add_threads()
        return future

    @contextmanager
    def request(self) -> Iterator[Progress]:
        """Time one request."""
        if self.stopped.is_set():
            raise Trouble("is closed")
        thread = threading.get_ident()

        def progress(count: int) -> None:
            earned = self._due[thread] + count / _BYTES_A_SECOND
            self._due[thread] = min(earned, time.monotonic() + _MOST_EARNED_SECONDS)

        self._due[thread] = time.monotonic() + GRACE_SECONDS
        try:
            yield progress
        finally:
            del self._due[thread]

    def stop(self, trouble: Trouble | None = None) -> None:
        with self._lock:
            if self.stopped.is_set():
                return
            self.trouble, unfinished, self._unfinished = trouble, self._unfinished, set()
            self.stopped.set()
            for _ in range(self._threads):
                self._queue.put(None)
        for future in unfinished:
            future.set_result(None)

    def _add_threads(self) -> None:
        if not self._threads:
            threading.Thread(target=self._keep_time, daemon=True).start()
        # The first request goes alone, so a wrong password is tried once and locks no account.
        while self._threads < min(len(self._unfinished), CONNECTIONS if self._answered else 1):
            self._threads += 1
            threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self) -> None:
        while (queued := self._queue.get()) and not self.stopped.is_set():
            future, work = queued
            try:
                result = work()
            except Exception as error:
                self.stop(error if isinstance(error, Trouble) else Trouble(f"failed: {type(error).__name__}"))
                return
            with self._lock:
                if future not in self._unfinished:
                    return
                self._unfinished.remove(future)
                self._answered = True
                self._add_threads()
            future.set_result(result)

    def _keep_time(self) -> None:
        """Ticks are counted, not seconds, so that a client which is busy or asleep blames no server."""
        lateness = 0.0
        while not self.stopped.wait(_TICK_SECONDS):
            if dues := list(self._due.values()):
                now = time.monotonic()
                late = sum(due < now for due in dues) / len(dues)
                lateness = max(0.0, lateness + (late - _TOLERATED) * _TICK_SECONDS)
                if lateness > PATIENCE_SECONDS:
                    self.stop(Trouble("does not answer, or answers too slowly"))
