"""A message of DXC's, tied to the code that it is about. `relocate` makes these."""

from typing import TypeGuard

from msgspec import Struct

from dxbuild.diagnostics import Anchor, Diagnostic


class Remark(Struct, frozen=True, array_like=True):
    """A message, with an anchor for it and for each of its notes."""

    diagnostic: Diagnostic
    anchors: tuple[Anchor, ...]
    unreached: int | None = None  # the id of its piece, if the compile does not reach that
    entangled: bool = False  # it may depend on more than its piece's id covers

    @property
    def is_error(self) -> bool:
        return self.diagnostic.severity == "error"


def are_clear(remarks: tuple[Remark, ...] | None) -> TypeGuard[tuple[Remark, ...]]:
    """Say whether every message of a compile is known to be about reached code, or about one other piece."""
    return remarks is not None and not any(remark.entangled for remark in remarks)
