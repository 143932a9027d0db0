"""Give each validated container the digest that Direct3D checks. This plugin always runs, and last."""

from dataclasses import dataclass
from functools import lru_cache

import dxbuild
from dxbuild.container import DigestState, digest_state, is_preview, sign


@dataclass
class Options:
    """There are none."""


@dxbuild.hookimpl
def dxbuild_options() -> type:
    return Options


@dxbuild.hookimpl
def dxbuild_sign(data: bytes, step: dxbuild.Step) -> bytes:
    return _signed(data, step.compiled)


@lru_cache(maxsize=4)  # equal variants follow each other
def _signed(data: bytes, compiled: bytes) -> bytes:
    """A right digest or a marker stays. A preview shader that has lost its marker gets it back."""
    if is_preview(compiled) or digest_state(data) in (DigestState.UNSIGNED, DigestState.WRONG):
        return sign(data, like=compiled)
    return data
