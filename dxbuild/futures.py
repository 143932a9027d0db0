"""Work that can wait: a generator that yields a future, and is sent that future's result."""

from collections.abc import Generator
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")
Task = Generator[Future[Any], Any, T]
