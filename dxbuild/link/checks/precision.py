"""Find `precise` values that cross between libraries. A direct compile follows them; a link does not.

DXC marks all that a `precise` value is computed from: arithmetic loses its `fast` flag, and calls get
`!dx.precise`. Marking the linked code would not mend it: each library's arithmetic is already reordered.
"""

import functools
import re
from collections.abc import Iterator

from dxbuild.diagnostics import Diagnostic
from dxbuild.ir.flow import Flow
from dxbuild.link.model.program import Program, Symbol, refusal

_ARITHMETIC = r"f(?:add|sub|mul|div|rem) "
_STRICT = re.compile(rf"= {_ARITHMETIC}(?!fast)")
_LOOSE = re.compile(
    rf"{_ARITHMETIC}fast|call .*@dx\.op\.(?:unary|binary|tertiary|dot\d)\.f(?!.*!dx\.precise)"
)
_flow = functools.lru_cache(maxsize=256)(Flow)


def lost_precision(program: Program) -> Iterator[Diagnostic]:
    for caller, name, callee in program.calls():
        if callee is None:
            continue
        if name in _precise_calls(caller.function.body) and (loose := _loose_result(program, callee)):
            yield refusal(
                f"a precise value in '{caller}' comes from '{loose}', whose result is not precise",
                loose.input,
                f"in '{loose}', keep the result in a `precise` variable and return that",
                [f"`precise` in {caller.input} does not reach into {loose.input}"],
            )
        # This is only a warning, because a library compiled with -Gis looks the same.
        if (precise := _precise_parameters(callee.function.body)) and _passes_loose(caller, name, precise):
            yield Diagnostic(
                "warning",
                f"'{callee}' computes precise values from an argument that is not precise in '{caller}'",
                caller.input.source,
                remedy="pass a `precise` variable: a direct compile would make it one, and a link does not",
            )


def _is_marked(code: str) -> bool:
    return "!dx.precise" in code or bool(_STRICT.search(code))


@functools.lru_cache(maxsize=4096)
def _precise_calls(body: str) -> set[str]:
    if "!dx.precise" not in body:
        return set()
    flow = _flow(body)
    return {call.callee for call in flow.calls if _is_marked(flow.code.get(call.result, ""))}


@functools.lru_cache(maxsize=4096)
def _precise_parameters(body: str) -> set[int]:
    if not _is_marked(body):
        return set()
    flow = _flow(body)
    needed = flow.behind(value for value, code in flow.code.items() if _is_marked(f"= {code}"))
    # A few intrinsics leave out `fast` by themselves, and then what they rest on is not marked.
    if flow.any_match(_LOOSE, needed):
        return set()
    return {index for index, names in enumerate(flow.parameters) if not needed.isdisjoint(names)}


def _passes_loose(caller: Symbol, callee: str, parameters: set[int]) -> bool:
    flow = _flow(caller.function.body)
    calls = (enumerate(call.arguments) for call in flow.calls if call.callee == callee)
    passed = (value for call in calls for index, values in call if index in parameters for value in values)
    return flow.any_match(_LOOSE, flow.behind(passed))


def _loose_result(program: Program, function: Symbol) -> Symbol | None:
    """Return the function whose arithmetic makes the result of `function` imprecise."""
    pending, seen = [function], {function}
    while pending:
        flow = _flow((symbol := pending.pop()).function.body)
        if flow.any_match(_LOOSE, behind := flow.behind(flow.returned)):
            return symbol
        callees = {program.callee(symbol, call.callee): None for call in flow.calls if call.result in behind}
        pending += [callee for callee in callees if callee and callee not in seen]
        seen.update(pending)
    return None
