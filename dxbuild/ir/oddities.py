"""Find code that is valid DXIL, but that DXC's compiler never gives, and vkd3d or dxil-spirv refuses.

Reading a linked shader takes longer than linking it. So each library says whether it may give any.
"""

from collections import Counter
from collections.abc import Iterator

from llvmlite.binding import ModuleRef, ValueKind

from dxbuild.ir.flow import Flow, Instruction
from dxbuild.ir.module import load_module

TWO_BACK_EDGES = "a loop with two back edges"
VECTOR = "a vector of one element"
VECTOR_ARRAY = "an array of vectors in memory"
STRUCT = "a struct in memory"
WHOLE_STORE = "a store of a whole array or struct"
ANNOTATED_TWICE = "a resource handle that is annotated twice"


def oddities(container: bytes) -> set[str]:
    """Return those of the constants above that the container's code has."""
    module = load_module(container)
    return {found for each in module.functions if not each.is_declaration for found in _oddities(Flow(each))}


def _oddities(flow: Flow) -> Iterator[str]:
    if any(count > 1 for count in Counter(first for _, first in flow.back_edges()).values()):
        yield TWO_BACK_EDGES
    if "<1 x " in flow.text:
        yield VECTOR
    if " x <" in flow.text:
        yield VECTOR_ARRAY
    for each in flow.instructions:
        if _allocates_struct(flow, each):
            yield STRUCT
        elif each.opcode == "store" and (each.operands[0].type.is_array or each.operands[0].type.is_struct):
            yield WHOLE_STORE
        elif each.operation == "annotateHandle":
            handle = flow.made_by(each.operands[1])
            if handle and handle.operation == "annotateHandle":
                yield ANNOTATED_TWICE


def has_odd_types(library: ModuleRef) -> bool:
    """Say whether a library has a type that holds vectors of one element, or a struct with vector arrays."""
    return any(
        "<1 x " in str(type) or (type.name.startswith("struct.") and " x <" in str(type))
        for type in library.struct_types
        if not type.name.startswith("hostlayout.")
    )


def may_leave_oddities(flow: Flow) -> bool:
    """Say whether a link that takes this function of a library has to be read for oddities."""
    if any(sign in flow.text for sign in ("<1 x ", " x <", "@llvm.lifetime", "@llvm.mem", "] undef, ptr")):
        return True
    for each in flow.instructions:
        # A struct that is indexed at run time cannot be split into scalars.
        if each.has_variable_index:
            base = flow.base(each.operands[0])
            maker = flow.made_by(base)
            if base.value_kind == ValueKind.argument or (maker and _allocates_struct(flow, maker)):
                return True
        elif each.operation in ("annotateHandle", "createHandleForLib"):
            loaded = flow.made_by(each.operands[1])
            if loaded and loaded.opcode == "load" and not flow.base(loaded.operands[0]).is_constant:
                return True  # a resource that was passed in
    return not all(_counts(flow, last, first) for last, first in flow.back_edges())


def _allocates_struct(flow: Flow, instruction: Instruction) -> bool:
    return instruction.opcode == "alloca" and "%" in flow.line(instruction).partition("= alloca ")[2]


def _counts(flow: Flow, last: int, first: int) -> bool:
    """Say whether a loop's last block steps its counter. Such a block is never merged into others."""
    phis = {each.value: each for each in flow.instructions if each.block == first and each.opcode == "phi"}
    return any(
        each.operands[0] in phis and each.value in phis[each.operands[0]].operands
        for each in flow.instructions
        if each.block == last and each.opcode in ("add", "sub") and each.operands[1].is_constant
    )
