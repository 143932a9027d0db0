"""Ask DXC which methods a library really calls.

Without types, `texture.Sample()` looks like a call of every struct's `Sample`. That matters only where two
libraries share a struct, and their defines make one of its methods differ.
"""

from collections.abc import Collection, Sequence

from dxbuild.dxc.library import Dxc
from dxbuild.hlsl import Kind, render
from dxbuild.hlsl.tokens import decode
from dxbuild.ir.text import globals_in
from dxbuild.link.source.linkage import Source
from dxbuild.link.source.reach import Reached


def forget_uncalled_methods(dxc: Dxc, sources: Sequence[Source], methods: Collection[str]) -> None:
    """Start each source's `reached` afresh, without those of `methods` that it only seems to call."""
    uncalled = {source: _uncalled(dxc, source, methods) for source in sources}
    for method in methods:
        seeming = [source for source in sources if method in source.reached.names]
        # Code that is never run may still name it, so one version has to stay.
        if all(method in uncalled[source] for source in seeming):
            uncalled[seeming[0]].remove(method)
    for source in sources:
        source.reached = Reached(source.unit, uncalled[source])


def _uncalled(dxc: Dxc, source: Source, methods: Collection[str]) -> set[str]:
    if source.reached.names.keys().isdisjoint(methods):
        return set()
    # With every method of its structs, and so with all that those use. DXC emits only the ones that are called.
    whole = Reached(source.unit)
    new = whole.add(source.reached.names, source.reached.items)
    while new:
        new = whole.add([name for name in source.unit.named if name.partition(".")[0] in whole.names])
    items = (item for item in source.unit.items if item in whole.items or item.kind is Kind.NAMESPACE)
    text = render(item.declaration for item in items)
    roots = [item.names[0] for item in source.reached.items if item.is_function and item.declaration.has_body]
    language = [word for option in source.options.all if option[0] in ("-HV", "-enable-16bit-types") for word in option]
    exports = ["-exports", ";".join(dict.fromkeys(roots))]
    outcome = dxc.compile(text, ["-T", "lib_6_x", "-fcgl", *language, *exports])
    listing = dxc.disassemble(outcome.data) if outcome.ok else outcome
    lines = decode(listing.data).split("\n") if listing.ok else []
    symbols = {symbol for line in lines if line.startswith("define ") for symbol in globals_in(line)}
    if not symbols:  # then nothing is known, and each method counts as called
        return set()
    return {
        method
        for method in methods
        if not any(all(f"{part}@" in symbol for part in method.split(".")) for symbol in symbols)
    }
