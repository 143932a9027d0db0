"""Hand out automatic registers in the order of the resources' names, as DXC's linker does.

A compile follows the order of the declarations. Where that differs, the shader is compiled again with a
binding table.
"""

import re
from collections.abc import Callable, Iterable, Sequence

from dxbuild.container.reflection import Binding
from dxbuild.container.root_check import REGISTER_LETTERS
from dxbuild.errors import DxbuildError
from dxbuild.hlsl import Declaration, Kind, tokens_of
from dxbuild.link.source.identity import Identity

TABLE_FILE = "(registers).csv"
_END = 1 << 32


def automatic_among(bindings: Iterable[Binding], identity: Identity, table: bytes) -> list[Binding]:
    """Return those that have no register(...), and no row in the user's binding `table`."""
    declared: dict[tuple[bool, str], Declaration] = {}  # a cbuffer may have the name of a variable
    for source, item in identity.selection.taken():
        if item.is_uniform:
            name, is_buffer = item.declaration.names[0], item.kind is Kind.BUFFER
            name = name if is_buffer else identity.new_names[source].get(name, name)
            declared.setdefault((is_buffer, name), item.declaration)
    automatic = []
    for binding in bindings:
        name = (binding.name or "").partition(".")[0].rpartition("::")[2]
        is_buffer = binding.kind in ("CBuffer", "TBuffer")
        declaration = declared.get((is_buffer, name)) or declared.get((False, name))
        in_table = re.search(rf'(?m)(?:^|[";])\s*{re.escape(name)}\s*"?,'.encode(), table)
        if not in_table and not (declaration and _has_register(declaration, binding)):
            automatic.append(binding)
    return automatic


def _has_register(declaration: Declaration, binding: Binding) -> bool:
    head = " ".join(tokens_of(declaration.opening or declaration.text))
    letter = REGISTER_LETTERS[binding.register_class]
    return re.search(rf"(?i): register \( (?:\w+ , )?{letter}\d", head) is not None


def in_name_order(
    bindings: Sequence[Binding], automatic: Iterable[Binding], shown: Callable[[str], str]
) -> dict[tuple[str, str], int]:
    """Return the register of each automatic binding, by its name and class. `shown` gives the true name."""
    automatic = sorted(automatic, key=lambda each: shown(each.name or "").encode())
    used: dict[tuple[str, int | None], list[range]] = {}
    for binding in bindings:
        if binding not in automatic and binding.register is not None:
            used.setdefault((binding.register_class, binding.space), []).append(
                _span(binding, binding.register)
            )
    registers = {}
    for binding in automatic:
        spans = used.setdefault((binding.register_class, binding.space), [])
        for start in sorted({0, *(span.stop for span in spans)} - {_END}):
            wanted = _span(binding, start)
            if not any(wanted.start < span.stop and span.start < wanted.stop for span in spans):
                break
        else:
            raise DxbuildError(
                f"resource {binding.name} could not be allocated: an unbounded array takes every later "
                "register, and a link hands them out by name",
                remedy="give each unbounded array a space of its own, such as register(t0, space1)",
            )
        spans.append(wanted)
        registers[binding.name or "", binding.register_class] = wanted.start
    return registers


def table(bindings: Iterable[Binding], registers: dict[tuple[str, str], int]) -> bytes:
    """Return a file for -import-binding-table."""
    rows = ["ResourceName, Binding, Space"]
    for each in bindings:
        register = registers.get((each.name or "", each.register_class), each.register)
        rows.append(f"{each.name}, {REGISTER_LETTERS[each.register_class]}{register}, {each.space}")
    return "".join(f"{row}\n" for row in rows).encode()


def _span(binding: Binding, start: int) -> range:
    return range(start, _END if binding.count is None else start + binding.count)
