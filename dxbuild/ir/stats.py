"""Count a container's instructions by kind.

These are DXIL's scalar instructions, as stored: a loop counts once, and the driver has yet to optimise them.
"""

import re
from functools import cache

from dxbuild.ir.module import load_module

KINDS = ("arithmetic", "texture", "memory", "wave", "branch", "other")

_INSTRUCTIONS = {
    "arithmetic": """add fadd sub fsub mul fmul udiv sdiv fdiv urem srem frem fneg shl lshr ashr and or xor
        icmp fcmp select trunc zext sext fptoui fptosi uitofp sitofp fptrunc fpext""",
    "memory": "load store atomicrmw cmpxchg",
    "branch": "br switch",
}
_KIND_OF_INSTRUCTION = {name: kind for kind, names in _INSTRUCTIONS.items() for name in names.split()}
# By the operation class in a function's name: dx.op.sampleLevel.f32.
_OPERATIONS = {
    "texture": r"sample(?:Bias|Level|Grad|Cmp.*)?|texture(?:Load|Store|Gather).*"
    r"|calculateLOD|writeSamplerFeedback.*",
    "memory": r"(?:cbuffer|buffer|rawBuffer).*|atomic.*",
    "wave": r"wave.*|quad.*",
    "arithmetic": r"(?:unary|binary|tertiary|quaternary|dot|isSpecialFloat|legacy|vectorReduce).*"
    r"|(?:make|split)Double|(?:un)?pack4x8",
    "branch": r"discard",
}


def instruction_counts(container: bytes) -> dict[str, int]:
    """Return a count for each of `KINDS`, and their `total`. LLVM can abort on bad bitcode: use a worker."""
    counts = dict.fromkeys(KINDS, 0)
    module = load_module(container)
    for function in module.functions:
        for block in function.blocks:
            for instruction in block.instructions:
                if instruction.opcode != "call":
                    counts[_KIND_OF_INSTRUCTION.get(instruction.opcode, "other")] += 1
                elif not (callee := list(instruction.operands)[-1].name).startswith("llvm."):
                    counts[_kind_of_call(callee)] += 1
    return counts | {"total": sum(counts.values())}


@cache
def _kind_of_call(callee: str) -> str:
    operation = callee.split(".")[2] if callee.startswith("dx.op.") else ""
    return next((kind for kind, pattern in _OPERATIONS.items() if re.fullmatch(pattern, operation)), "other")
