"""What a link is asked to do and what it gives, as plain values that cross to a worker and into the cache."""

import msgspec

from dxbuild.diagnostics import Diagnostic

# Pairs of public name and name in the source. The public name is "" where the source's is kept.
ExportMap = tuple[tuple[str, str], ...]


class Library(msgspec.Struct, frozen=True):
    """One input of a link."""

    name: str  # the target's name: the same for each variant, and free of this machine's paths
    source: str | None  # its main file, relative to the manifest; None for a link's output
    data: bytes


class LinkRequest(msgspec.Struct, frozen=True):
    """A link's settings. With the libraries and the compiler, they decide its result."""

    profile: str
    entry: str = ""  # empty when the profile is a library's
    exports: ExportMap | None = None  # None exports everything
    imports: tuple[str, ...] = ()  # functions that a linked library may leave unresolved
    flags: tuple[str, ...] = ()  # the target's flags, inherited ones too; no -D or -I
    link_map: bool = False


class Linked(msgspec.Struct, frozen=True):
    """A link's result. `data` is None if it failed; otherwise it has passed the validator."""

    data: bytes | None
    diagnostics: tuple[Diagnostic, ...] = ()
    debug_name: str = ""
    debug_file: bytes = b""
    link_map: str = ""
    undefined: tuple[str, ...] = ()  # mangled names of the reachable functions that nothing defines
