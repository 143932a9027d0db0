"""What DXC has said, in this build or in a cached one, of declarations that a variant does not reach."""

from concurrent.futures import Future
from dataclasses import dataclass, field


@dataclass(eq=False)
class Verdicts:
    """Lives for one build. A declaration's id covers all that DXC's verdict on it depends on."""

    silent: set[int] = field(default_factory=set)
    checks: dict[Future[None], set[int]] = field(default_factory=dict)  # under way, with what each will tell
