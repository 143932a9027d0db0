"""How a library compiles unless its manifest says otherwise. docs/linking.md gives the reasons in full."""

# The oldest profile whose resource arrays do not crash a link to shader model 6.6 or later. It is numbered,
# so the library is validated and signed, which `lib_6_x` never is.
LIBRARY_PROFILE: str = "lib_6_6"

LIBRARY_FLAGS: tuple[str, ...] = (
    # Only entry points and `export` functions leave a library, so helpers in a shared header never clash.
    # Numbered profiles do this anyway; `lib_6_x` needs telling.
    "-default-linkage",
    "internal",
    # The linker never reads the STAT part. Without this, a linked shader's buffers reflect no members.
    "-Qkeep_reflect_in_dxil",
)
