"""Keep a wave operation before a `break` in its loop.

DXC holds it there by a branch on a constant, which its linker would fold. So the constant is a variable
while the linker runs.
"""

from dxbuild.link.mends.module_text import Assembly
from dxbuild.link.model.library import ParsedLibrary

_NAME = "dx.break.cond"
_DEFINITION = r"^(@.*dx\.break\.cond\S* = internal )(?:constant|global)"


def has_breaks(library: ParsedLibrary, function: str) -> bool:
    return any(_NAME in variable for variable in library.symbols.functions[function].uses)


def hide(assembly: Assembly) -> None:
    assembly.replace(_DEFINITION, r"\1global", "the constant that holds wave operations")


def restore(assembly: Assembly) -> None:
    if assembly.has_code:
        assembly.replace(_DEFINITION, r"\1constant", "the constant that holds wave operations")
