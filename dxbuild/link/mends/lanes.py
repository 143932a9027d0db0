"""Keep what a direct compile tells the driver about a wave's lanes, and a link would lose."""

import functools
import re
from collections.abc import Iterator

from dxbuild.container import Container
from dxbuild.diagnostics import Diagnostic
from dxbuild.dxc.library import Dxc
from dxbuild.ir.flow import VALUE, Flow
from dxbuild.link.mends.module_text import Assembly, Edit, rewrite
from dxbuild.link.model.library import ParsedLibrary
from dxbuild.link.model.profiles import Profile
from dxbuild.link.model.program import Program

# DXC holds a wave operation before a `break` in its loop by a branch on this constant. A link folds it.
_BREAK = "dx.break.cond"
_BREAK_KIND = re.compile(r"^(@.*dx\.break\.cond\S* = internal )(?:constant|global)", re.M)
# An index into resources that is neither a constant nor marked: as an operation, and as a library's address.
# DXC splits every other global array of structs, so one that is left holds resources.
_INDEXED = re.compile(
    rf"@dx\.op\.createHandle(?:FromBinding|FromHeap)?\(.* i32 ({VALUE.pattern}), (?:i1 \w+, )?i1 (false)\)"
    rf"|getelementptr [^@\n]*x %[^@\n]*@.* i32 ({VALUE.pattern})(?!.*!dx\.nonuniform)"
)
_UNIFORM = re.compile(r"call .*@dx\.op\.(?:groupId|waveReadLaneFirst|waveActive)")
_MAY_DIFFER = re.compile(
    r"phi |alloca |atomicrmw |load (?!%)"
    r"|call (?!.*@dx\.op\.(?:\w+Handle\w*|cbuffer\w+|\w*ufferLoad|(?:un|bin|terti)ary\w*)[.(])"
)
_FUNCTION = re.compile(r"^(define [^@\n]*@(?:\"[^\"]*\"|[^(]*))(.*\n(?:.*\n)*?\})$", re.M)


@functools.lru_cache(maxsize=64)
def linkable(dxc: Dxc, unit: ParsedLibrary) -> bytes:
    """Return the library as the linker is given it."""
    if not _has_breaks(unit):
        return unit.linkable
    container = Container.parse(unit.linkable)
    rewrite(dxc, container, [functools.partial(_make_breaks, "global")])
    return container.to_bytes()


def plan_edits(program: Program) -> Iterator[Edit]:
    if any(_has_breaks(library.unit) for library in program.contributors):
        yield functools.partial(_make_breaks, "constant")
    crossing = {symbol for caller, _, callee in program.calls() for symbol in (caller, callee) if symbol}
    if any(_takes_index(symbol.function.body) for symbol in crossing):
        yield _mark_non_uniform


def lost_helper_lanes(program: Program, profile: Profile) -> Iterator[Diagnostic]:
    if profile.is_library or profile.minor < 7 or not program.roots:
        return
    library, name = program.roots[0]
    waves = any("@dx.op.wave" in symbol.function.body for symbol in program.reached)
    if waves and library.unit.minor < 7 and library.unit.entries[name].stage == "pixel":
        message = f"if '{name}' has [WaveOpsIncludeHelperLanes], lib_6_{library.unit.minor} has dropped it"
        yield Diagnostic("warning", message, library.source, remedy=f"compile {library} as lib_6_7 or later")


def _has_breaks(unit: ParsedLibrary) -> bool:
    return any(_BREAK in name for name in unit.symbols.variables)


def _make_breaks(kind: str, assembly: Assembly) -> None:
    assembly.text = _BREAK_KIND.sub(rf"\1{kind}", assembly.text)


@functools.lru_cache(maxsize=4096)
def _takes_index(body: str) -> bool:
    """Say whether a resource's index comes from another function. DXC drops NonUniformResourceIndex there."""
    if "Handle" not in body or not (indices := [found[1] or found[3] for found in _INDEXED.finditer(body)]):
        return False
    flow = Flow(body)
    arguments = (value for call in flow.calls for values in call.arguments for value in values)
    foreign = {value for value in arguments if flow.code.get(value, "").startswith("alloca")}
    foreign.update(*flow.parameters, (call.result for call in flow.calls))
    return not foreign.isdisjoint(flow.behind(indices, _UNIFORM.match))


def _mark_non_uniform(assembly: Assembly) -> None:
    """Which indices had the mark is not known. It is right on any, so each that may differ gets it."""
    mark = assembly.node("i32 1")

    def marked(function: re.Match[str]) -> str:
        flow = Flow(function[2])
        return function[1] + "\n".join(_marked(line, flow, mark) for line in function[2].split("\n"))

    assembly.text = _FUNCTION.sub(marked, assembly.text)


def _marked(line: str, flow: Flow, mark: str) -> str:
    if not (found := _INDEXED.search(line)):
        return line
    behind = flow.behind([found[1] or found[3]], _UNIFORM.match)
    if not (flow.any_match(_MAY_DIFFER, behind) or any(map(behind.intersection, flow.parameters))):
        return line
    if found[1]:
        return f"{line[: found.start(2)]}true{line[found.end(2) :]}"
    return f"{line.partition(' ;')[0].rstrip()}, !dx.nonuniform {mark}"
