"""Decide what to put back into a linked module: each edit restores something that DXC's linker drops."""

import re
from collections.abc import Iterator
from functools import partial

from dxbuild.diagnostics import Diagnostic
from dxbuild.ir.metadata import Node
from dxbuild.link.mends import lanes, matrices
from dxbuild.link.mends.module_text import Assembly, Edit
from dxbuild.link.model.flags import Options
from dxbuild.link.model.library import FLAGS_TAG, ROOT_SIGNATURE_TAG, ShaderFlag
from dxbuild.link.model.mangling import renamed
from dxbuild.link.model.profiles import Profile
from dxbuild.link.model.program import Input, Program, Symbol, refusal

_SUFFIX = re.compile(r"(\.\d+)+$")  # LLVM numbers a struct whose name is taken
_LAYOUT = "e-m:e-p:32:32-i1:32-i8:32-i16:32-i32:32-i64:64-f16:32-f32:32-f64:64-n8:16:32:64"
_NATIVE_LAYOUT = "e-m:e-p:32:32-i1:32-i8:8-i16:16-i32:32-i64:64-f16:16-f32:32-f64:64-n8:16:32:64"
_PRIMITIVE_ID = re.compile(r'(!"SV_PrimitiveID", i8 \d+, i8) \d+', re.I)  # up to its `DXIL::SemanticKind`
_OPTIONS = {ShaderFlag.UNOPTIMISED: "Od", ShaderFlag.ALL_RESOURCES_BOUND: "all-resources-bound"}


def plan_edits(
    program: Program, profile: Profile, options: Options, names: dict[Symbol, list[str]]
) -> list[Edit]:
    """`names` has the public names of each function that the result exports."""
    entries = {s: s.input.unit.entries[s.name] for s in names if s.name in s.input.unit.entries}
    owner = "" if profile.is_library else program.roots[0].name
    edits = list(lanes.plan_edits(program))
    added, removed = _flag_changes(program, profile, options)
    if added or removed:
        edits.append(partial(_change_flags, owner, added, removed))
    if profile.is_library:
        for symbol, entry in entries.items():
            # An input before `lib_6_7` loses it outright; any other keeps it as the profile allows.
            if entry.root_signature and not entry.root_signature_survives:
                for name in names[symbol]:
                    edit = partial(_add_root_signature, renamed(symbol.name, name), entry.root_signature)
                    edits.append(partial(edit, profile.minor >= 7))
        if payloads := {key: access for key, (access, *_) in _payloads(program).items()}:
            edits.append(partial(_add_payload_qualifiers, payloads))
    elif (name := names[program.roots[0]][0]) != owner:
        edits.append(partial(Assembly.rename_entry, old=owner, new=name))
    # The linker drops the data layout, so the validator measures a mesh payload wrongly.
    if any(entry.stage in ("amplification", "mesh") for entry in entries.values()):
        edits.append(_restore_layout(program))
    return edits


def repairs(program: Program, profile: Profile, log: str) -> list[Edit]:
    """Return edits for the faults in the validator's `log` that the linker itself brought about."""
    edits: list[Edit] = []
    if matrices.LEFT_BEHIND.search(log):
        edits += [matrices.spill] if profile.is_library else [_restore_layout(program), matrices.fold]
    if "'sv_primitiveid' is invalid" in log.lower():
        edits.append(_restore_primitive_id)
    return edits


def _restore_primitive_id(assembly: Assembly) -> None:
    assembly.text = _PRIMITIVE_ID.sub(r"\1 10", assembly.text)


def _restore_layout(program: Program) -> Edit:
    native = ShaderFlag.NATIVE_16_BIT in program.roots[0].input.unit.flags
    return partial(Assembly.set_layout, layout=_NATIVE_LAYOUT if native else _LAYOUT)


def payload_problems(program: Program, profile: Profile) -> Iterator[Diagnostic]:
    for (struct, _), declared in _payloads(program).items() if profile.is_library else ():
        name, libraries = struct.partition(".")[2], list(declared.values())
        if len(declared) > 1:
            yield refusal(
                f"the payload '{name}' has different access qualifiers in {libraries[0]} and {libraries[1]}",
                libraries[1],
                "declare it once, in a shared header; or rename one, if they are different payloads",
            )
        elif profile.minor < 6:
            message = f"{profile} cannot hold the access qualifiers of the payload '{name}'"
            yield refusal(message, libraries[0], "link to lib_6_6 or later")


def _payloads(program: Program) -> dict[tuple[str, int], dict[Node, Input]]:
    found: dict[tuple[str, int], dict[Node, Input]] = {}
    for library in program.contributors:
        for (struct, count), access in library.unit.payloads.items():
            found.setdefault((_SUFFIX.sub("", struct), count), {}).setdefault(access, library)
    return found


def _flag_changes(program: Program, profile: Profile, options: Options) -> tuple[int, int]:
    """A flag holds if the link asks for it or every library has it; one library's aliasing taints all."""
    units = [library.unit for library in program.contributors]
    added = sum(
        flag
        for flag, option in _OPTIONS.items()
        if option in options or all(flag in unit.flags for unit in units)
    )
    # Only shader model 6.7 and later record it, and only where there is a UAV.
    writers = {
        library.unit
        for declared in program.resources().values()
        for library, resource in declared
        if resource.letter == "u"
    }
    aliased = "res-may-alias" in options or any(
        unit.minor >= 7 and ShaderFlag.RESOURCES_NEVER_ALIAS not in unit.flags for unit in writers
    )
    return added, ShaderFlag.RESOURCES_NEVER_ALIAS.value if aliased and profile.minor >= 7 else 0


def _change_flags(owner: str, added: int, removed: int, assembly: Assembly) -> None:
    def change(old: str | None) -> str:
        return f"i64 {(int(old.split()[1]) if old else 0) & ~removed | added}"

    assembly.change_property(owner, FLAGS_TAG, change)


def _add_root_signature(entry: str, root_signature: bytes, in_code: bool, assembly: Assembly) -> None:
    if in_code or assembly.part == "STAT":
        node = assembly.bytes_node(root_signature)
        assembly.change_property(entry, ROOT_SIGNATURE_TAG, lambda _: node)


def _add_payload_qualifiers(payloads: dict[tuple[str, int], Node], assembly: Assembly) -> None:
    operands = []
    for name, (spelling, count) in assembly.structs().items():
        if access := payloads.get((_SUFFIX.sub("", name), count)):
            members = [assembly.node(*(f"i32 {value}" for value in member)) for member in access]
            operands += [f"{spelling} undef", assembly.node(*members)]
    if operands:
        assembly.name_nodes("dx.dxrPayloadAnnotations", [assembly.node("i32 0", *operands)])
