"""Rid a linked module of `insertvalue` and `extractvalue` on matrices, which DXIL forbids.

The linker leaves them where a library exports a function that takes or returns a matrix, and in a shader
where such a matrix starts with a constant row, as a rotation does.
"""

import re

from dxbuild.link.mends.module_text import Assembly

_MATRIX = r"%class\.matrix\.[\w.]+"
LEFT_BEHIND = re.compile(rf"(?:insert|extract)value {_MATRIX}")

_ROW_ACCESS = re.compile(
    rf"^  (?P<result>%\S+) = (?:insert|extract)value (?P<type>{_MATRIX}) (?P<matrix>.*?)"
    r"(?:, (?P<row><\d x \w+> [^\]\n]*?))?, 0, (?P<index>\d)(?P<location>, !.*?)?(?: +;.*)?$",
    re.M,
)
_DEFINITION = re.compile(r"^(define .*\n(?:\S+:.*\n)?)((?:.*\n)*?\})$", re.M)


def fold(assembly: Assembly) -> None:
    """In a shader all is inlined, so a pass that the linker skips can fold them away."""
    if assembly.part != "STAT":
        assembly.optimise("-instcombine", "-scalarizer", "-simplify-inst", "-dce", "-globaldce")


def spill(assembly: Assembly) -> None:
    """In a library the rows go through memory, as they do in a compiled one."""
    rows = dict(re.findall(rf"^({_MATRIX}) = type \{{ \[\d x (.*)\] \}}", assembly.text, re.M))
    slots: list[str] = []

    def access(found: re.Match[str]) -> str:
        type, row, slot = found["type"], rows[found["type"]], f"%spill.{len(slots)}"
        slots.append(f"  {slot} = alloca {type}\n")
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

    def function(found: re.Match[str]) -> str:
        slots.clear()
        body = _ROW_ACCESS.sub(access, found[2])
        return found[1] + "".join(slots) + body

    assembly.text = _DEFINITION.sub(function, assembly.text)
