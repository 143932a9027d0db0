"""Repair what DXC's linker gets wrong. This module decides which repairs a library or a link gets."""

import re
from collections.abc import Collection
from functools import partial

from dxbuild.container import Container
from dxbuild.dxc.library import Dxc
from dxbuild.link.mends import folding, matrices, metadata, wave_breaks
from dxbuild.link.mends.module_text import Assembly, Edit, rewrite
from dxbuild.link.model.flags import Options
from dxbuild.link.model.library import ParsedLibrary
from dxbuild.link.model.mangling import renamed
from dxbuild.link.model.profiles import Profile
from dxbuild.link.model.program import Program, Symbol

# Like a library's compile, this moves no arithmetic into the branch that takes its gradient.
_FOLD_VECTORS = ("-instcombine,NoSink=1", "-scalarizer", "-simplify-inst", "-dce", "-globaldce")
_STALE_FLAGS = re.compile(r"Flags declared=(\d+), actual=(\d+)")


def linkable(dxc: Dxc, data: bytes, library: ParsedLibrary) -> bytes:
    """Return the library `data` as the linker is given it."""
    container = Container.parse(data)
    # We compare compilers ourselves. DXC would refuse its own linker's output, which has no VERS part.
    container.pop("VERS", None)
    functions = library.symbols.functions
    edits: list[Edit] = []
    if any(wave_breaks.has_breaks(library, name) for name in functions):
        edits.append(wave_breaks.hide)
    if any(each.foldable_calls for name, each in functions.items() if name not in library.entries):
        edits.append(partial(folding.shield, sum(each.foldable_calls for each in functions.values())))
    if edits:
        rewrite(dxc, container, edits, only="ILDB" if "ILDB" in container else "DXIL")
    return container.to_bytes()


def plan_edits(
    program: Program, profile: Profile, options: Options, names: dict[Symbol, list[str]]
) -> list[Edit]:
    """Return the edits that put back what the linker drops. `names` has each export's public names."""
    entries = {s: s.input.unit.entries[s.name] for s in names if s.name in s.input.unit.entries}
    owner = "" if profile.is_library else program.roots[0].name
    edits: list[Edit] = []
    if any(wave_breaks.has_breaks(symbol.input.unit, symbol.name) for symbol in program.reached):
        edits.append(wave_breaks.restore)
    added, removed = metadata.flag_changes(program, profile, options)
    if added or removed:
        edits.append(partial(metadata.change_flags, owner, added, removed))
    if profile.is_library:
        for symbol, entry in entries.items():
            # An input before `lib_6_7` loses it outright; any other keeps it as the profile allows.
            if entry.root_signature and not entry.root_signature_survives:
                for name in names[symbol]:
                    public, in_code = renamed(symbol.name, name), profile.minor >= 7
                    edits.append(partial(metadata.add_root_signature, public, entry.root_signature, in_code))
        if payloads := {key: access for key, (access, *_) in program.payloads().items()}:
            edits.append(partial(metadata.add_payload_qualifiers, payloads))
    elif (name := names[program.roots[0]][0]) != owner:
        edits.append(partial(Assembly.rename_entry, old=owner, new=name))
    # The linker drops the data layout, so the validator measures a mesh payload wrongly.
    if any(entry.stage in ("amplification", "mesh") for entry in entries.values()):
        edits.append(metadata.restore_layout(program))
    return edits


def repairs(program: Program, profile: Profile, log: str) -> list[Edit]:
    """Return edits for the faults in the validator's `log` that the linker itself brought about."""
    edits: list[Edit] = []
    if matrices.LEFT_BEHIND.search(log):
        # In a shader all is inlined, so a pass that the linker skips can fold them away.
        edits += [matrices.spill] if profile.is_library else _passes(program, _FOLD_VECTORS)
    if "'sv_primitiveid' is invalid" in log.lower():
        edits.append(metadata.restore_primitive_id)
    # A pass may have removed the last use of doubles, say.
    if found := _STALE_FLAGS.search(log):
        owner = "" if profile.is_library else program.roots[0].name
        edits.append(partial(metadata.change_flags, owner, int(found[2]), int(found[1])))
    return edits


def cures(program: Program, found: Collection[str]) -> list[Edit]:
    """Return edits for those of the oddities `found` that have a cure."""
    from dxbuild.ir import oddities

    passes = [
        *(_FOLD_VECTORS if oddities.VECTOR in found else ()),
        *(("-loop-simplify",) if oddities.TWO_BACK_EDGES in found else ()),
    ]
    return _passes(program, passes) if passes else []


def _passes(program: Program, passes: Collection[str]) -> list[Edit]:
    return [
        metadata.restore_layout(program),
        matrices.fold_constants,
        lambda assembly: assembly.optimise(*passes),
    ]
