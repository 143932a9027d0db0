"""How a library compiles unless its manifest says otherwise. docs/linking.md gives the reasons in full."""

from collections.abc import Sequence

# The oldest profile whose resource arrays do not crash a link to shader model 6.6 or later. It is numbered,
# so the library is validated and signed, which `lib_6_x` never is.
LIBRARY_PROFILE: str = "lib_6_6"

# Only entry points and `export` functions leave a library, so helpers in a shared header never clash.
# Numbered profiles do this anyway; `lib_6_x` needs telling.
LIBRARY_FLAGS: tuple[str, ...] = ("-default-linkage", "internal")


def for_linking(flags: Sequence[str]) -> tuple[str, ...]:
    """Return the flags of a library that a link takes. Stripping is left to the link.

    The linker reads neither the STAT part nor a PDB, so buffer layouts and debug information have to be
    inside the library.
    """
    kept = [flag for flag in flags if not flag.startswith(("-Qstrip_reflect", "-Qstrip_debug"))]
    return (*kept, "-Qkeep_reflect_in_dxil", *(["-Qembed_debug"] if "-Zi" in kept else []))
