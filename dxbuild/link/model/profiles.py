"""Target profiles, and the stages that go by their prefixes."""

import re
from typing import NamedTuple, Self

# In the order of `DXIL::ShaderKind`, spelled as `[shader("...")]` spells them.
STAGES = (
    "pixel", "vertex", "geometry", "hull", "domain", "compute", "library", "raygeneration", "intersection",
    "anyhit", "closesthit", "miss", "callable", "mesh", "amplification", "node",
)  # fmt: skip
PREFIXES = {
    "pixel": "ps", "vertex": "vs", "geometry": "gs", "hull": "hs", "domain": "ds", "compute": "cs",
    "library": "lib", "mesh": "ms", "amplification": "as",
}  # fmt: skip
OFFLINE = 15  # the minor version of `lib_6_x`

_FIRST_MINOR = {"library": 3, "mesh": 5, "amplification": 5}
_PROFILE = re.compile(r"([a-z]+)_6_(x|0|[1-9]\d?)")


class Profile(NamedTuple):
    stage: str
    minor: int

    @classmethod
    def parse(cls, text: str, newest_minor: int) -> Self | None:
        """Return None unless a compiler that knows shader models up to `newest_minor` can link to `text`."""
        found = _PROFILE.fullmatch(text)
        stage = next((stage for stage, prefix in PREFIXES.items() if found and prefix == found[1]), None)
        if not found or not stage:
            return None
        if found[2] == "x":
            return cls(stage, OFFLINE) if stage == "library" else None
        minor = int(found[2])
        return cls(stage, minor) if _FIRST_MINOR.get(stage, 0) <= minor <= newest_minor else None

    @property
    def is_library(self) -> bool:
        return self.stage == "library"

    def __str__(self) -> str:
        return f"{PREFIXES[self.stage]}_6_{'x' if self.minor == OFFLINE else self.minor}"
