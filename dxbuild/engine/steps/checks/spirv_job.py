"""The worker's side of the checks on SPIR-V. It stands apart so that a worker need not import the engine."""

import msgspec

from dxbuild.engine.steps.spirv_checks import warnings
from dxbuild.errors import ContainerError


def perform(payload: bytes, bench: object) -> bytes:
    """The handler of a `Call` with the arguments of `warnings`."""
    try:
        found = warnings(*msgspec.msgpack.decode(payload))
    except ContainerError:
        found = []  # a module that we cannot reflect is DXC's all the same
    return msgspec.msgpack.encode(found)
