"""Ask DXC which methods a library really calls.

Without types, `texture.Sample()` looks like a call of every struct's `Sample`. That matters only where two
libraries share a struct, and their defines make one of its methods differ.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence

from dxbuild.dxc.library import Dxc
from dxbuild.hlsl.tokens import decode
from dxbuild.link.source.linkage import Source
from dxbuild.link.source.selection import Selection
from dxbuild.link.source.text.reach import Reached

_LANGUAGE = ("-HV", "-enable-16bit-types")
_FUNCTIONS = ("FunctionDecl", "CXXMethodDecl")
_OUTSIDE = ""  # stands for the code that is in no function
# The lines of -ast-dump: a tree's branches, a kind of node, its address and its details.
_LINE = re.compile(r"^([|` ]*-)(\w+Decl|MemberExpr|DeclRefExpr) (\w+)(.*)", re.M)
_ADDRESS = re.compile(r"\b(?:0x)?[0-9A-Fa-f]{6,}\b")
_EARLIER = re.compile(r" prev (\w+)")
_FUNCTION = re.compile(r" (operator\S+|\w+) '")
_RECORD = re.compile(r" (?:struct|class) (\w+) definition")


def forget_uncalled_methods(dxc: Dxc, selection: Selection, methods: Collection[str]) -> None:
    """Start each source's `reached` afresh, without those of `methods` that it only seems to call."""
    sources = selection.sources
    entered = [*selection.roots, *(export for exports in selection.calls.values() for export in exports)]
    uncalled = {
        source: _uncalled(
            dxc, source, [each.item.names[0] for each in entered if each.source is source], methods
        )
        for source in sources
    }
    for method in methods:
        seeming = [source for source in sources if method in source.reached.names]
        # Code that is never run may still name it, so one version has to stay.
        if all(method in uncalled[source] for source in seeming):
            uncalled[seeming[0]].remove(method)
    for source in sources:
        source.reached = Reached(source.unit, uncalled[source])


def _uncalled(dxc: Dxc, source: Source, roots: Sequence[str], methods: Collection[str]) -> set[str]:
    if source.reached.names.keys().isdisjoint(methods):
        return set()
    language = [word for each in source.options.all if each[0] in _LANGUAGE for word in each]
    outcome = dxc.compile(source.library.text, ["-T", "lib_6_x", "-ast-dump", *language])
    declared, used, references = _read_dump(decode(outcome.data))
    calls = {name: {declared[each] for each in own if each in declared} for name, own in references.items()}
    # What the dump does not show as expected counts as called.
    unexplained = used.difference(*calls.values())
    called = [_OUTSIDE, *roots, *unexplained]
    for name in called:
        called += calls.pop(name, ())
    return {method for method in methods if method in declared.values() and method not in called}


def _read_dump(dump: str) -> tuple[dict[str, str], set[str], dict[str, set[str]]]:
    """Return each function's name by its address, the names that are used, and the addresses in each."""
    declared: dict[str, str] = {}
    used, references = set(), defaultdict(set)
    inside: list[tuple[int, str, str]] = []  # the depth, kind and name of each function or struct around
    for found in _LINE.finditer(dump):
        depth, kind, address, rest = len(found[1]), found[2], found[3], found[4]
        inside = [each for each in inside if each[0] < depth]
        function = next((name for _, outer, name in inside if outer in _FUNCTIONS), None)
        if kind.endswith("Expr"):
            references[function or _OUTSIDE].update(_ADDRESS.findall(rest))
        elif kind in _FUNCTIONS and (head := _FUNCTION.search(rest)):
            earlier = _EARLIER.search(rest)
            name = f"{inside[0][2]}.{head[1]}" if inside else head[1]
            declared[address] = name = function or (declared.get(earlier[1], name) if earlier else name)
            inside.append((depth, kind, name))
            used.update([name] if " used " in rest else [])
        elif head := _RECORD.search(rest):
            inside.append((depth, kind, head[1]))
    return declared, used, references
