"""Rid a linked module of `insertvalue` and `extractvalue` on matrices, which DXIL forbids.

The linker leaves them where a library exports a function that takes or returns a matrix.
"""

import re

from dxbuild.link.mends.module_text import Assembly, unmatched

_MATRIX = r'%(?:class\.matrix\.[\w.]+|"class\.matrix\.[^"]+")'
LEFT_BEHIND = re.compile(rf"(?:insert|extract)value {_MATRIX}")

_ROW_ACCESS = re.compile(
    rf"^  (?P<result>%\S+) = (?:insert|extract)value (?P<type>{_MATRIX}) (?P<matrix>.*?)"
    r"(?:, (?P<row><\d x \w+> [^\]\n]*?))?, 0, (?P<index>\d)(?P<location>, !.*?)?(?: +;.*)?$",
    re.M,
)


def fold_constants(assembly: Assembly) -> None:
    """Turn a constant row of one element into its number, if there is one. No pass does."""
    assembly.text = re.sub(r"bitcast \(<1 x (\w+)> <\1 ([^>]*)> to \1\)", r"\2", assembly.text)


def spill(assembly: Assembly) -> None:
    """Send the rows through memory, as they go in a compiled library."""
    rows = dict(re.findall(rf"^({_MATRIX}) = type \{{ \[\d x (.*)\] \}}", assembly.text, re.M))
    slots: list[str] = []

    def access(found: re.Match[str]) -> str:
        type, row, slot = found["type"], rows[found["type"]], f"%spill.{len(slots)}"
        slots.append(f"{slot} = alloca {type}")
        whole, part = f"{type}* {slot}", f"{row}* {slot}.row"
        lines = [] if found["matrix"] == "undef" else [f"store {type} {found['matrix']}, {whole}"]
        lines.append(
            f"{slot}.row = getelementptr inbounds {type}, {whole}, i32 0, i32 0, i32 {found['index']}"
        )
        if found["row"]:
            lines += [f"store {found['row']}, {part}", f"{found['result']} = load {type}, {whole}"]
        else:
            lines.append(f"{found['result']} = load {row}, {part}")
        return "\n".join(f"  {line}{found['location'] or ''}" for line in lines)

    def function(body: str) -> tuple[list[str], str]:
        slots.clear()
        return slots, _ROW_ACCESS.sub(access, body)

    assembly.edit_functions(function)
    if LEFT_BEHIND.search(assembly.text):
        raise unmatched("each access to a matrix")
