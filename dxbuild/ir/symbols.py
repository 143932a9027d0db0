"""A library's functions and variables, and what each function calls and touches.

This reads the text that LLVM prints for the module: one call into llvmlite, where walking the instructions
would take several for each operand.
"""

import re
from dataclasses import dataclass

from dxbuild.ir.metadata import Node, read_metadata, tagged
from dxbuild.ir.module import load_module
from dxbuild.ir.text import GLOBAL, name_of

_FUNCTION = re.compile(rf"^(define|declare) ([^@\n]*){GLOBAL}(\(.*\{{\n(?:.*\n)*?\}}$|\(.*)", re.M)
_VARIABLE = re.compile(rf"^{GLOBAL} = (.*?)\b(global|constant) (.*)", re.M)
_REFERENCE = re.compile(rf'{GLOBAL}|"[^"]*"')  # quoted labels and values are stepped over: they hold `@` too
_QUOTED = re.compile(r'"[^"]*"')
_SIXTEEN_BITS = re.compile(r"(?<![\w%.$?])(?:half|i16)\b")
_HULL_STATE = 3  # `kDxilHSStateTag`; it starts with the patch constant function


@dataclass(frozen=True, slots=True)
class Function:
    """A function with a body. DXIL's operations and LLVM's intrinsics do not count as calls."""

    exported: bool
    calls: tuple[str, ...]
    uses: tuple[str, ...]  # variables, resources among them
    may_write: frozenset[str]  # those that it does more with than load
    has_16_bit_values: bool
    body: str  # LLVM's text, from the parameters on


@dataclass(frozen=True, slots=True)
class Variable:
    static: bool
    constant: bool
    groupshared: bool
    array: bool


@dataclass(frozen=True, slots=True)
class Symbols:
    functions: dict[str, Function]
    variables: dict[str, Variable]
    initialisers: tuple[str, ...]  # the functions that give statics their run-time values
    patch_functions: frozenset[str]  # each counts as called by its hull shader
    metadata: dict[str, Node]


def read_symbols(container: bytes) -> Symbols:
    text = str(load_module(container))
    metadata = read_metadata(text)
    variables, initialisers = {}, []
    for token, qualifiers, kind, rest in _VARIABLE.findall(text):
        if token == "llvm.global_ctors":
            initialisers = _references(rest)
        elif not token.startswith("llvm."):
            variables[name_of(token)] = Variable(
                "internal" in qualifiers or "private" in qualifiers,
                kind == "constant",
                "addrspace(3)" in qualifiers,
                rest.startswith("["),
            )
    patch_functions = {
        entry[0].name: [tagged(entry[4])[_HULL_STATE][0].name]
        for entry in metadata.get("dx.entryPoints", ())
        if _HULL_STATE in tagged(entry[4])
    }
    functions = {
        name_of(token): _function(qualifiers, body, variables, patch_functions.get(name_of(token), []))
        for keyword, qualifiers, token, body in _FUNCTION.findall(text)
        if keyword == "define"
    }
    return Symbols(
        functions, variables, tuple(initialisers), frozenset().union(*patch_functions.values()), metadata
    )


def _function(qualifiers: str, body: str, variables: dict[str, Variable], implied: list[str]) -> Function:
    names = dict.fromkeys(implied)
    may_write = set()
    for line in body.split("\n"):
        if "@" in line and "@dx.op." not in line:
            found = _references(line)
            names.update(dict.fromkeys(found))
            if " = load " not in line:
                may_write.update(found)
        elif line.count("@") > 1:  # an operation with a variable for an operand
            names.update(dict.fromkeys(_references(line)))
    text = qualifiers + body
    return Function(
        exported="internal" not in qualifiers.split(),
        calls=tuple(n for n in names if n not in variables and not n.startswith(("dx.op.", "llvm."))),
        uses=tuple(name for name in names if name in variables),
        may_write=frozenset(may_write & variables.keys()),
        has_16_bit_values=("half" in text or "i16" in text)
        and bool(_SIXTEEN_BITS.search(_QUOTED.sub("", text))),
        body=body,
    )


def _references(text: str) -> list[str]:
    return [name_of(token) for token in _REFERENCE.findall(text) if token]
