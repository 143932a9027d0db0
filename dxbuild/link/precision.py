"""Find `precise` values that cross between libraries. A direct compile follows them; a link does not.

Marking the linked code would not mend it: the optimiser has already reordered each library's arithmetic.
"""

from collections.abc import Iterator

from dxbuild.dxc.diagnostics import Diagnostic
from dxbuild.ir.precision import flow_of, has_marks
from dxbuild.link.program import Program, Symbol, refusal


def lost_precision(program: Program) -> Iterator[Diagnostic]:
    for caller, name, callee in program.calls():
        if callee is None:
            continue
        ours, theirs = caller.function.body, callee.function.body
        if has_marks(ours) and name in flow_of(ours).precise_calls and (loose := _loose(program, callee)):
            yield refusal(
                f"a precise value in '{caller}' comes from '{loose}', whose result is not precise",
                loose.input,
                f"in '{loose}', keep the result in a `precise` variable and return that",
                [f"`precise` in {caller.input} does not reach into {loose.input}"],
            )
        parameters = flow_of(theirs).precise_parameters if has_marks(theirs) else None
        # This is only a warning, because a library compiled with -Gis looks the same.
        if parameters and flow_of(ours).passes_loose(name, parameters):
            yield Diagnostic(
                "warning",
                f"'{callee}' computes precise values from an argument that is not precise in '{caller}'",
                caller.input.source,
                remedy="pass a `precise` variable: a direct compile would make it one, and a link does not",
            )


def _loose(program: Program, function: Symbol) -> Symbol | None:
    """Return the function whose arithmetic makes the result of `function` imprecise."""
    pending, seen = [function], {function}
    while pending:
        is_loose, calls = flow_of((symbol := pending.pop()).function.body).result
        if is_loose:
            return symbol
        for callee in filter(None, (program.callee(symbol, name) for name in calls)):
            pending += [] if callee in seen else [callee]
            seen.add(callee)
    return None
