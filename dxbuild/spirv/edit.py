"""Remove from a module what a driver does not read. Ids and the code itself stay as they are."""

from collections.abc import Iterable

from dxbuild.errors import ContainerError
from dxbuild.spirv import binary
from dxbuild.spirv.binary import Instruction
from dxbuild.spirv.grammar import EXTENDED_INSTRUCTIONS, Decoration, Op

STRIPPABLE = ("debug", "reflection")

_SOURCE_AND_LINES = frozenset(
    (Op.Source, Op.SourceContinued, Op.SourceExtension, Op.Line, Op.NoLine, Op.ModuleProcessed)
)
_DECORATE = (Op.Decorate, Op.DecorateId, Op.DecorateString)
_HLSL_DECORATIONS = (Decoration.CounterBuffer, Decoration.UserSemantic, Decoration.UserTypeGOOGLE)


def strip(data: bytes, kinds: Iterable[str] = STRIPPABLE) -> bytes:
    """Return the module without each of `kinds`.

    "debug" is source text, file names, lines and debug information; `printf` stays. "reflection" is names,
    and what -fspv-reflect adds. An extension that only these needed goes too.
    """
    stored = binary.split(data)
    instructions = stored.instructions
    for kind in kinds:
        if kind == "debug":
            instructions = _without_debug_information(instructions)
        elif kind == "reflection":
            instructions = _without_reflection(instructions)
        else:
            raise ContainerError(
                f"'{kind}' cannot be stripped from SPIR-V", remedy=f"use {' or '.join(STRIPPABLE)}"
            )
    return binary.join(stored, instructions)


def _without_debug_information(instructions: list[Instruction]) -> list[Instruction]:
    sets = binary.instruction_sets(instructions)
    debug_sets = {number for number, name in sets.items() if binary.is_debug_set(name)}
    # Instructions of these sets, such as printf, take strings.
    other_sets = {number for number, name in sets.items() if name.startswith("NonSemantic.")} - debug_sets
    removed, needed = set(debug_sets), set[int]()
    for opcode, operands in instructions:
        if opcode == Op.String:
            removed.add(operands[0])
        elif opcode in EXTENDED_INSTRUCTIONS and operands[2] in debug_sets:
            removed.add(operands[1])
        elif opcode in EXTENDED_INSTRUCTIONS and operands[2] in other_sets:
            needed.update(operands[4:])
    removed -= needed

    def is_debug(instruction: Instruction) -> bool:
        opcode, operands = instruction
        if opcode in EXTENDED_INSTRUCTIONS:
            return operands[2] in debug_sets
        if opcode in (Op.String, Op.ExtInstImport, Op.Name, *_DECORATE):
            return operands[0] in removed
        return opcode in _SOURCE_AND_LINES

    kept = [each for each in instructions if not is_debug(each)]
    if other_sets:
        return kept
    return _without_extensions(kept, ["SPV_KHR_non_semantic_info", "SPV_KHR_relaxed_extended_instruction"])


def _without_reflection(instructions: list[Instruction]) -> list[Instruction]:
    def is_reflection(instruction: Instruction) -> bool:
        opcode, operands = instruction
        if opcode in _DECORATE:
            return operands[1] in _HLSL_DECORATIONS
        if opcode in (Op.MemberDecorate, Op.MemberDecorateString):
            return operands[2] in _HLSL_DECORATIONS
        return opcode in (Op.Name, Op.MemberName)

    kept = [each for each in instructions if not is_reflection(each)]
    unneeded = ["SPV_GOOGLE_user_type"]
    # Before SPIR-V 1.4, these extensions also bring the instructions that decorate with an id or a string.
    if not any(opcode in (Op.DecorateId, Op.DecorateString, Op.MemberDecorateString) for opcode, _ in kept):
        unneeded += ["SPV_GOOGLE_hlsl_functionality1", "SPV_GOOGLE_decorate_string"]
    return _without_extensions(kept, unneeded)


def _without_extensions(instructions: list[Instruction], names: list[str]) -> list[Instruction]:
    return [
        each
        for each in instructions
        if each.opcode != Op.Extension or binary.string(each.operands) not in names
    ]
