"""Tell a compiler's or dxbuild's output from a file that a person wrote, by how it starts."""

import re

HEAD_BYTES = 4096

_OUTPUT = re.compile(
    rb"""
      \Z                                            # an empty file, which holds nothing to lose
    | DXBC | \x03\x02\x23\x07                       # a container, or SPIR-V
    | Microsoft\ C/C\+\+\ MSF                       # a PDB
    | DXPK | NVSP                                   # a pack, or ShaderMake's blob
    | /\*\ Written\ by\ dxbuild\b                   # our own C and C++
    | \#if\ 0\r?\n (?:
        ;\r?\n;\ (?:Note:\ shader\ requires|Input\ signature|shader\ (?:hash|debug\ name)|Buffer\ Definitions)
        | ;\ (?:shader\ (?:hash|debug\ name):|SPIR-V)   # dxc -Fh
        | //\r?\n//\ Generated\ by\ Microsoft\ \(R\))   # fxc /Fh
    # A container, a blob or SPIR-V as a C array:
    | (?://\ \{.*\}\r?\n)? \s* const\ (?:unsigned\ char|uint8_t|BYTE)\ \w+\[\]\s*=\s*\{
        \s* (?:0x44,\ ?0x58,\ ?0x42,\ ?0x43 | 68,\ *88,\ *66,\ *67 | 78,86,83,80 | 3,2,35,7)
    | /\*\ Read\ a\ pack\ that\ dxbuild\ wrote
    | \{\s*"format":\ 1,\s*"complete":               # reflection
    | \{\s*"version":\ 1,\s*"shaders":\ \{          # the hash index
    """,
    re.X,
)


def is_output(head: bytes) -> bool:
    """`head` is the file's first `HEAD_BYTES`."""
    return _OUTPUT.match(head) is not None
