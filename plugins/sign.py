"""Give each validated container the digest that Direct3D checks. This plugin always runs, and last."""

from dataclasses import dataclass
from functools import lru_cache

import dxbuild
from dxbuild.container import sign

_signed = lru_cache(maxsize=4)(sign)  # equal variants follow each other


@dataclass
class Options:
    """There are none."""


@dxbuild.hookimpl
def dxbuild_options() -> type:
    return Options


@dxbuild.hookimpl
def dxbuild_sign(data: bytes) -> bytes:
    # A digest from DXC itself stays: for a preview shader model it is a marker that the runtime needs.
    return data if any(data[4:20]) else _signed(data)
