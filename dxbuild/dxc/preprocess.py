"""Preprocess a source, and keep what `-P` would lose: the macros that DXC itself reads, and the clock."""

import re

from dxbuild.diagnostics import Diagnostic
from dxbuild.dxc.arguments import entry_of, option_values, profile_of
from dxbuild.dxc.compilation import Compilation
from dxbuild.dxc.library import Outcome

_CLOCK = "DXBUILD_READS_THE_CLOCK"
_FLAGS = ["-P", "-Wno-builtin-macro-redefined"]
_FLAGS += [f'-D__{macro}__="{_CLOCK}"' for macro in ("DATE", "TIME", "TIMESTAMP")]
_READS_MACRO = re.compile(r"-(?:rootsig-define|binding-table-define)=?(.*)")
_ONLY_WITH_P = "compiler options ignored with Preprocess"
_MACRO_MARK = '\n#line 1 "dxbuild macro '


def preprocess(unit: Compilation) -> Outcome:
    """The value of each macro that DXC reads comes after the text. `split_macros` takes them off."""
    macros = [*option_values(_READS_MACRO, unit.arguments), "row_major", "column_major"]
    if profile_of(unit.arguments).startswith("rootsig"):
        macros.append(entry_of(unit.arguments))
    tail = "".join(f'\n\n#ifdef {macro}{_MACRO_MARK}{macro}"\n{macro}\n#endif\n' for macro in macros)
    return unit.run(_FLAGS, tail.encode())


def warnings_of(unit: Compilation, preprocessed: Outcome) -> tuple[Diagnostic, ...]:
    """Return the preprocessor's warnings that a compile gives too."""
    return tuple(found for found in unit.diagnostics(preprocessed) if _ONLY_WITH_P not in found.message)


def split_macros(text: bytes) -> tuple[bytes, bytes]:
    """Return the source's own text, and lines that define the macros that DXC reads."""
    own, *macros = text.rstrip(b"\0").split(_MACRO_MARK.encode())
    lines = []
    for macro in macros:
        name, _, value = macro.partition(b'"\n')
        pieces = [line.strip() for line in value.split(b"\n") if line and not line.startswith(b"#line ")]
        lines.append(b"#define %s %s\n" % (name, b" ".join(pieces)))
    return own, b"".join(lines)


def redefines_matrix_order(macros: bytes) -> bool:
    """Say whether `#pragma pack_matrix(row_major)` may mean something else."""
    return b"#define row_major " in macros or b"#define column_major " in macros


def reads_clock(text: bytes) -> bool:
    return _CLOCK.encode() in text
