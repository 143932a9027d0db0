"""What DXC has said, in this build or in a cached one, of code that a variant does not reach.

A piece's id covers all that DXC's verdict on it depends on, so a verdict holds for every variant that has the
id, also after files have been saved.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from dxbuild.dxc.slicing.remark import Remark, are_clear
from dxbuild.futures import Flight
from dxbuild.workers import protocol


@dataclass(eq=False)
class Verdicts:
    """The verdicts that one build knows, by the id of a piece. Those without a message are also cached."""

    accepted: set[int] = field(default_factory=set)
    remarks: dict[int, list[Remark]] = field(default_factory=dict)
    unclear: set[int] = field(default_factory=set)  # checked among messages that belong to no one piece
    checks: dict[Flight, set[int]] = field(default_factory=dict)  # under way, with what each will tell

    def unknown_among(self, ids: Sequence[int]) -> set[int]:
        return {id for id in set(ids) - self.accepted if id not in self.remarks}

    def remarks_on(self, ids: Sequence[int]) -> list[Remark]:
        return [remark for id in ids for remark in self.remarks.get(id, ())] if self.remarks else []

    def learn(self, ids: Sequence[int], compiled: protocol.Compiled) -> None:
        """Take what a compile or a check says of `ids`, which are all the pieces that it did not reach."""
        remarks = compiled.remarks
        errors = [remark for remark in remarks or () if remark.is_error]
        if compiled.data is not None and are_clear(remarks):
            by_piece: dict[int, list[Remark]] = {}
            for remark in remarks:
                if remark.unreached is not None:
                    by_piece.setdefault(remark.unreached, []).append(remark)
            self.remarks |= by_piece
            self.accepted |= set(ids).difference(by_piece)
        elif errors and (first := errors[0].unreached) is not None:
            # Later errors may only follow from the first, so all are put down to the piece with the first.
            self.remarks[first] = [each for each in remarks or () if each.is_error or each.unreached == first]
        else:
            self.unclear |= self.unknown_among(ids)
