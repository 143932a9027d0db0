"""Run steps in an order that their needs allow, longest chains first. Knows nothing of what a step does.

A step's work is a generator that yields a future wherever it has to wait, and is sent its result. All
generators run on one thread, so nothing that they share needs a lock.
"""

import heapq
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

from dxbuild.futures import Task
from dxbuild.graph.plan import Step

_TICK_SECONDS = 0.02


def run_steps(
    steps: Sequence[Step],
    work: Callable[[Step, float], Task[None]],
    lengths: Mapping[str, float],
    window: int,
    tick: Callable[[], None],
) -> None:
    """Run `work` for `steps`, which are in dependency order, with at most `window` under way at once.

    `lengths` is the critical path of each. `tick` is called many times a second.
    An exception from it or from `work` abandons the rest.
    """
    waiting: dict[int, int] = {}
    waiters: dict[str, list[int]] = {}
    for index, step in enumerate(steps):
        for need in step.needs:
            if need.step.name in lengths:
                waiting[index] = waiting.get(index, 0) + 1
                waiters.setdefault(need.step.name, []).append(index)
    ready = sorted((-lengths[step.name], index) for index, step in enumerate(steps) if index not in waiting)
    inbox: SimpleQueue[tuple[int, Future[Any]]] = SimpleQueue()
    tasks: dict[int, Task[None]] = {}

    def advance(index: int, value: Any) -> None:
        try:
            tasks[index].send(value).add_done_callback(lambda future: inbox.put((index, future)))
        except StopIteration:
            del tasks[index]
            for waiter in waiters.pop(steps[index].name, ()):
                waiting[waiter] -= 1
                if not waiting[waiter]:
                    heapq.heappush(ready, (-lengths[steps[waiter].name], waiter))

    next_tick = time.monotonic() + _TICK_SECONDS
    while ready or tasks:
        if ready and len(tasks) < window and inbox.empty():
            length, index = heapq.heappop(ready)
            tasks[index] = work(steps[index], -length)
            advance(index, None)
        else:
            with suppress(Empty):
                index, future = inbox.get(timeout=_TICK_SECONDS)
                advance(index, future.result())
        if time.monotonic() > next_tick:
            tick()
            next_tick = time.monotonic() + _TICK_SECONDS
