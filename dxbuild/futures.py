"""Work that can wait: a generator that yields a future, and is sent that future's result.

Work has an urgency. Its whole multiples of `TIER` say who is waiting, and the rest is its critical path in
seconds. The tiers between 0 and `IN_USE` are for what saves reach, the newest highest.
"""

from collections.abc import Generator
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")
Task = Generator[Future[Any], Any, T]

TIER = 1e6
IN_USE = 1e6 * TIER  # a game draws with it
AWAITED = IN_USE + TIER  # a game has asked for it, and has had no answer yet


class Steerable(Future[Any]):
    """The future of work that can be made more urgent, or given up."""

    def hurry(self, urgency: float) -> None:
        """Raise the work's urgency to at least this."""

    def drop(self) -> None:
        """Give the work up. The future never finishes."""


class Flight(Future[bool]):
    """Ends when the step `owner` has made what others wait for. The result is False if it gave up."""

    def __init__(self, owner: str) -> None:
        super().__init__()
        self.owner = owner
