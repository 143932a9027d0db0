"""Read the source files that a module's debug information names, and the text that it has of them."""

from dxbuild.errors import damaged
from dxbuild.spirv import binary
from dxbuild.spirv.grammar import EXTENDED_INSTRUCTIONS, Op

_DEBUG_SOURCE, _DEBUG_SOURCE_CONTINUED = 35, 102  # in the debug instruction sets


def embedded_sources(data: bytes) -> dict[str, bytes]:
    """Return each file's text by the name that the compiler gave it. It is empty if there is none."""
    instructions = binary.split(data).instructions
    debug_sets = {
        number for number, name in binary.instruction_sets(instructions).items() if binary.is_debug_set(name)
    }
    strings: dict[int, bytes] = {}
    records: list[tuple[int, list[bytes]]] = []  # the id of a file's name, and the pieces of its text
    for opcode, operands in instructions:
        if opcode == Op.String:
            strings[operands[0]] = binary.string_bytes(operands[1:])
        elif opcode == Op.Source and len(operands) > 2:
            records.append((operands[2], [binary.string_bytes(operands[3:])]))
        elif opcode == Op.SourceContinued and records:
            records[-1][1].append(binary.string_bytes(operands))
        elif opcode in EXTENDED_INSTRUCTIONS and operands[2] in debug_sets and len(operands) > 4:
            if operands[3] == _DEBUG_SOURCE:
                records.append((operands[4], [strings.get(text, b"") for text in operands[5:6]]))
            elif operands[3] == _DEBUG_SOURCE_CONTINUED and records:
                records[-1][1].append(strings.get(operands[4], b""))
    sources: dict[str, bytes] = {}
    for file, pieces in records:
        name = strings.get(file, b"").decode(errors="replace")
        if not sources.get(name):  # a file can be named more than once, and have its text only once
            if sum(map(len, pieces)) > len(data):
                raise damaged(f"the text of {name!a} is longer than the module")
            sources[name] = b"".join(pieces)
    return sources
