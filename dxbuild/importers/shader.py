"""One compile of another tool's, with every name in it spelled out."""

from dataclasses import dataclass


@dataclass
class Shader:
    """What a command line or a project's item says. `sources.completing` fills in what it does not."""

    source: str
    stage: str  # such as "ps"; "" if it is not known yet
    model: str  # such as "6_5"; "" if it is not known yet
    entry: str  # for a root signature, its macro
    include: list[str]
    defines: dict[str, str]
    flags: list[str]
    format: str = "dxil"
    binary: str = ""  # the file of -Fo, if there is one
    header: str = ""  # of -Fh
    variable: str = ""  # the header's array
    for_fxc: bool = False


Configured = dict[str, Shader]  # one shader, by the configs that build it
