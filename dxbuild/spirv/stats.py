"""Count a module's instructions, by the kinds that `dxbuild.ir.stats` has for DXIL.

They are counted as stored: a loop counts once, and so does an instruction on a whole vector or matrix.
"""

from dxbuild.container.instructions import KINDS
from dxbuild.spirv import binary
from dxbuild.spirv.grammar import ACCESS_CHAINS, EXTENDED_INSTRUCTIONS, Op, Storage

# Ranges of opcodes, with both ends, in the order of the specification's sections.
_OPCODES = {
    # Conversions; arithmetic, comparisons, bits and derivatives; packed dot products.
    "arithmetic": [(109, 116), (126, 215), (4450, 4455)],
    # Sampling, fetching, reading and writing; the level of detail; the same for sparse images.
    "texture": [(87, 99), (105, 105), (305, 315), (320, 320), (5283, 5283)],
    # Loads, stores and copies; atomics, and those of extensions.
    "memory": [(61, 64), (227, 242), (318, 319), (5614, 5615), (6035, 6035)],
    # Groups; non-uniform groups; those of extensions.
    "wave": [(261, 271), (333, 366), (4421, 4422), (4428, 4432), (5000, 5007), (5110, 5111), (5296, 5296)],
    # Branches, switches and discards.
    "branch": [(249, 252), (4416, 4416), (5380, 5380)],
}
_KIND_OF_OPCODE = {
    opcode: kind
    for kind, ranges in _OPCODES.items()
    for first, last in ranges
    for opcode in range(first, last + 1)
}
# These give the code its structure, or say where it came from.
_NOT_EXECUTED = frozenset(
    (Op.FunctionParameter, Op.Variable, Op.Label, Op.LoopMerge, Op.SelectionMerge, Op.Line, Op.NoLine)
)
# As in DXIL, reading an input, writing an output and taking a texture's handle do not count as memory.
_NOT_MEMORY = (Storage.Input, Storage.Output, Storage.UniformConstant)


def instruction_counts(data: bytes) -> dict[str, int]:
    """Return a count for each of `KINDS`, and their `total`."""
    instructions = binary.split(data).instructions
    sets = binary.instruction_sets(instructions)
    counts = dict.fromkeys(KINDS, 0)
    outside_memory: set[int] = set()  # pointers
    in_function = False
    for opcode, operands in instructions:
        if opcode == Op.Variable and operands[2] in _NOT_MEMORY:
            outside_memory.add(operands[1])
        if opcode in ACCESS_CHAINS and operands[2] in outside_memory:
            outside_memory.add(operands[1])

        if opcode in (Op.Function, Op.FunctionEnd):
            in_function = opcode == Op.Function
        elif not in_function or opcode in _NOT_EXECUTED:
            continue
        elif opcode in EXTENDED_INSTRUCTIONS:
            name = sets.get(operands[2], "")
            if not binary.is_debug_set(name):
                counts["arithmetic" if name == "GLSL.std.450" else "other"] += 1
        elif opcode in (Op.Load, Op.Store):
            pointer = operands[2] if opcode == Op.Load else operands[0]
            counts["other" if pointer in outside_memory else "memory"] += 1
        else:
            counts[_KIND_OF_OPCODE.get(opcode, "other")] += 1
    return counts | {"total": sum(counts.values())}
