"""Put metadata back into a linked module: each edit restores something that DXC's linker drops."""

from functools import partial

from dxbuild.link.mends.module_text import Assembly, Edit
from dxbuild.link.model.flags import Options
from dxbuild.link.model.library import FLAGS_TAG, ROOT_SIGNATURE_TAG, ShaderFlag
from dxbuild.link.model.profiles import Profile
from dxbuild.link.model.program import Access, Program, unnumbered

_LAYOUT = "e-m:e-p:32:32-i1:32-i8:32-i16:32-i32:32-i64:64-f16:32-f32:32-f64:64-n8:16:32:64"
_NATIVE_LAYOUT = "e-m:e-p:32:32-i1:32-i8:8-i16:16-i32:32-i64:64-f16:16-f32:32-f64:64-n8:16:32:64"
_PRIMITIVE_ID = r'(?i)(!"SV_PrimitiveID", i8 \d+, i8) \d+'  # up to its `DXIL::SemanticKind`
_OPTIONS = {ShaderFlag.UNOPTIMISED: "Od", ShaderFlag.ALL_RESOURCES_BOUND: "all-resources-bound"}


def restore_primitive_id(assembly: Assembly) -> None:
    assembly.replace(_PRIMITIVE_ID, r"\1 10", "SV_PrimitiveID")


def restore_layout(program: Program) -> Edit:
    native = ShaderFlag.NATIVE_16_BIT in program.roots[0].input.unit.flags
    return partial(Assembly.set_layout, layout=_NATIVE_LAYOUT if native else _LAYOUT)


def flag_changes(program: Program, profile: Profile, options: Options) -> tuple[int, int]:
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
        for declared in program.resources.values()
        for library, resource in declared
        if resource.letter == "u"
    }
    aliased = "res-may-alias" in options or any(
        unit.minor >= 7 and ShaderFlag.RESOURCES_NEVER_ALIAS not in unit.flags for unit in writers
    )
    return added, ShaderFlag.RESOURCES_NEVER_ALIAS.value if aliased and profile.minor >= 7 else 0


def change_flags(owner: str, added: int, removed: int, assembly: Assembly) -> None:
    def change(old: str | None) -> str:
        return f"i64 {(int(old.split()[1]) if old else 0) & ~removed | added}"

    assembly.change_property(owner, FLAGS_TAG, change)


def add_root_signature(entry: str, root_signature: bytes, in_code: bool, assembly: Assembly) -> None:
    if in_code or assembly.part == "STAT":
        node = assembly.bytes_node(root_signature)
        assembly.change_property(entry, ROOT_SIGNATURE_TAG, lambda _: node)


def add_payload_qualifiers(payloads: dict[tuple[str, int], Access], assembly: Assembly) -> None:
    operands = []
    for name, (spelling, count) in assembly.structs().items():
        if access := payloads.get((unnumbered(name), count)):
            members = [assembly.node(*(f"i32 {value}" for value in member)) for member in access]
            operands += [f"{spelling} undef", assembly.node(*members)]
    if operands:
        assembly.name_nodes("dx.dxrPayloadAnnotations", [assembly.node("i32 0", *operands)])
