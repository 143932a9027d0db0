"""What a step read, as values: each name that it tried, and what it found there."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct


class File(NamedTuple):
    """A file that was found. Names of one file have one `identity`."""

    identity: str
    digest: bytes
    data: bytes = b""


# Returns None if there is no such file, and raises DxbuildError if there is one that cannot be read.
Read = Callable[[str], File | None]


class Input(Struct, frozen=True, array_like=True, gc=False):
    name: str
    digest: bytes = b""  # empty if there was no such file
    same_as: str = ""  # an earlier name of the same file; this decides what `#pragma once` does


Inputs = tuple[Input, ...]


@lru_cache(maxsize=16)  # equal variants follow each other, and each object is hashed for several purposes
def digest_of(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


def inputs_of(found: Iterable[tuple[str, File | None]]) -> Inputs:
    first_names: dict[str, str] = {}
    inputs = []
    for name, file in found:
        first = first_names.setdefault(file.identity, name) if file else name
        inputs.append(Input(name, file.digest if file else b"", "" if first == name else first))
    return tuple(inputs)


def add_found(found: dict[str, File | None], more: Mapping[str, File | None]) -> None:
    """Add `more` to what one step has read.

    A name that gave two contents was saved in between. It gets a digest that no file has, so the step's
    record will not hold.
    """
    for name, file in more.items():
        earlier = found.setdefault(name, file)
        if (earlier and earlier.digest) != (file and file.digest):
            found[name] = File(name, b"saved meanwhile")
