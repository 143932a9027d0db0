"""Reduce a compile to a key of what can affect its result: the preprocessed tokens and the other arguments.

Two compiles with one key give the same bytes. docs/incremental.md lists what the key allows for.
"""

import hashlib
import re

from dxbuild.dxc.arguments import option_values, without_preprocessor_options
from dxbuild.dxc.compilation import Compilation
from dxbuild.dxc.library import Outcome

_CLOCK = "DXBUILD_READS_THE_CLOCK"
_PREPROCESS = ["-P", "-Wno-builtin-macro-redefined"]
_PREPROCESS += [f'-D__{macro}__="{_CLOCK}"' for macro in ("DATE", "TIME", "TIMESTAMP")]
_READS_MACRO = re.compile(r"-(?:rootsig-define|binding-table-define)=?(.*)")
_ENTRY = re.compile(r"-E(.*)")
# With these, comments and line numbers are part of the result.
_DEBUG = ("-Zi", "-Zs", "-Qembed_debug", "-Qsource_in_debug_module", "-Qpdb_in_private", "-fspv-debug")
_TOKEN = re.compile(
    rb"""\.?\d(?:[eEpP][+-]|[\w.\#$\x80-\xff])* | [\w$\x80-\xff]*(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')
    | [\w$\x80-\xff]+ | <<= | >>= | \.\.\. | ->\*? | \+\+ | -- | << | >> | && | \|\| | :: | \#\# | \.\*
    | <[:%] | [:%]> | %: | [-+*/%&|^<>=!]= | \S""",
    re.X,
)


class _Tokens(dict[bytes, bytes]):
    """Each line's tokens. Variants share most lines, and tokenising costs more than preprocessing."""

    def __missing__(self, line: bytes) -> bytes:
        if len(self) > 200_000:
            self.clear()
        bare = line.strip()
        if bare.startswith(b"#"):
            tokens = b"" if bare.startswith(b"#line ") else b"\n" + bare + b"\n"
        else:
            tokens = b" ".join([*_TOKEN.findall(bare), b""])
        self[line] = tokens
        return tokens


tokens_of = _Tokens().__getitem__


def preprocess(unit: Compilation) -> Outcome:
    """Preprocess. `-P` drops macros, so those that DXC itself reads are expanded at the end."""
    macros = option_values(_READS_MACRO, unit.arguments)
    if _profile(unit).startswith("rootsig"):
        macros += option_values(_ENTRY, unit.arguments)
    tail = "".join(f"\n\n#ifdef {macro}\n; {macro} ;\n#endif\n" for macro in macros)
    return unit.run(_PREPROCESS, tail.encode())


def reads_clock(text: bytes) -> bool:
    return _CLOCK.encode() in text


def key_of(unit: Compilation, text: bytes) -> bytes:
    """Return the key of `unit`, given its preprocessed `text`; empty if more than its tokens count."""
    if any(argument.startswith(_DEBUG) for argument in unit.arguments):
        return b""
    lines = text.split(b"\n")
    if any(argument.startswith(("-WX", "-Werror")) for argument in unit.arguments):
        # Some warnings depend on spacing, and here a warning decides whether the compile succeeds.
        body = b"\n".join(bare for line in lines if (bare := line.strip()) and not bare.startswith(b"#line "))
    else:
        body = b"".join(map(tokens_of, lines))
    context = list(without_preprocessor_options(unit.arguments))
    if _profile(unit).startswith("lib"):
        context.append(unit.source)  # static initialisers are named after it
    if unit.binary_inputs:
        context += [found.digest.hex() for found in unit.inputs if found.name in unit.binary_inputs]
    return hashlib.sha256(repr(context).encode() + body).digest()


def _profile(unit: Compilation) -> str:
    return unit.arguments[unit.arguments.index("-T") + 1]
