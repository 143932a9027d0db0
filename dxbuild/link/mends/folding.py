"""Keep DXC's linker from crashing on `mad(a, 1, c)`, `mad(a, 0, c)` and `max(u, 0)`.

Its inliner folds such a call while it still lists it, and `mul(M, float4(p, 1))` is enough to bring one
about. So each factor goes through a local variable, which the linker removes right after inlining.
"""

import itertools
import re

from dxbuild.ir.symbols import FOLDABLE
from dxbuild.link.mends.module_text import Assembly, unmatched

_OPCODES = "|".join(str(opcode) for opcodes in FOLDABLE.values() for opcode in opcodes)
_OPERAND = r'%"[^"]*"|[^,)]+'
_CALL = re.compile(
    rf"^(?P<head>  \S.* @dx\.op\.(?:{'|'.join(FOLDABLE)})\.\w+\(i32 (?:{_OPCODES})), "
    rf"(?P<type><[^>]*>|\w+) (?P<first>{_OPERAND}), (?P=type) (?P<second>{_OPERAND})",
    re.M,
)
_LOADED = re.compile(r"^  (%\S+) = extractvalue %dx\.types\.", re.M)


def shield(expected: int, assembly: Assembly) -> None:
    """`expected` is the number of such calls in the library."""
    found = 0

    def shielded(body: str) -> tuple[list[str], str]:
        nonlocal found
        loaded = set(_LOADED.findall(body))  # what comes from a resource is never a constant
        slots: dict[str, str] = {}  # by type
        numbers = itertools.count()

        def call(match: re.Match[str]) -> str:
            type, lines, factors = match["type"], [], []
            for factor in (match["first"], match["second"]):
                if factor not in loaded:
                    slot, value = (
                        slots.setdefault(type, f"%factor.slot{len(slots)}"),
                        f"%factor.{next(numbers)}",
                    )
                    lines.append(f"  store {type} {factor}, {type}* {slot}\n")
                    lines.append(f"  {value} = load {type}, {type}* {slot}\n")
                    factor = value
                factors.append(f"{type} {factor}")
            return "".join(lines) + ", ".join((match["head"], *factors))

        body, count = _CALL.subn(call, body)
        found += count
        return [f"{slot} = alloca {type}" for type, slot in slots.items()], body

    assembly.edit_functions(shielded)
    if found < expected:
        raise unmatched("each call of mad and max")
