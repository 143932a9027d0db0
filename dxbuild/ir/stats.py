"""Count a container's instructions by kind.

These are DXIL's scalar instructions, as stored: a loop counts once, and the driver has yet to optimise them.
"""

import re
from collections import Counter
from functools import cache

from dxbuild.container.instructions import KINDS
from dxbuild.ir.module import load_module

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
# A line of a function's body: an optional result, then a call and its callee, or another opcode.
_LISTED = re.compile(r'\n  (?:%(?:"[^"]*"|\S+) = )?(?:(?:tail )?call [^@\n]*@([\w.]*)|([a-z]+))')


def instruction_counts(container: bytes) -> dict[str, int]:
    """Return a count for each of `KINDS`, and their `total`. LLVM can abort on bad bitcode: use a worker."""
    counts = dict.fromkeys(KINDS, 0)
    # One search of the listing is seven times as quick as asking LLVM about each instruction.
    for (callee, opcode), count in Counter(_LISTED.findall(str(load_module(container)))).items():
        if opcode:
            counts[_KIND_OF_INSTRUCTION.get(opcode, "other")] += count
        elif not callee.startswith("llvm."):
            counts[_kind_of_call(callee)] += count
    return counts | {"total": sum(counts.values())}


@cache
def _kind_of_call(callee: str) -> str:
    operation = callee.split(".")[2] if callee.startswith("dx.op.") else ""
    return next((kind for kind, pattern in _OPERATIONS.items() if re.fullmatch(pattern, operation)), "other")
