"""Find declarations that differ between libraries. DXC merges them by name and keeps one."""

from collections.abc import Iterator, Sequence

from dxbuild.diagnostics import Diagnostic
from dxbuild.link.model.library import LOST_BIT_FIELDS, Resource
from dxbuild.link.model.mangling import prototype, signature
from dxbuild.link.model.profiles import OFFLINE
from dxbuild.link.model.program import Input, Program, Symbol, refusal

Declared = tuple[Input, Resource]

TWIN_BUFFERS = (
    "DXC mishandles a library's second structured buffer of one type that holds a matrix: "
    "give each buffer a struct of its own, or compile the libraries as lib_6_x"
)
LOOSE_GLOBALS = "$Globals"
SHARE = "declare it once, in a header that both include, and compile both with the same defines and flags"
_LINES_SHOWN = 8


def clashes(program: Program) -> Iterator[Diagnostic]:
    """Yield what is wrong by any method, and a warning for what cannot be checked."""
    for first, *others in program.resources.values():
        for other in others:
            if not _misread(first, other) and (problem := _resource_clash(first, other)):
                yield problem
    found = (
        problem
        for caller, _, callee in program.calls()
        if callee
        for problem in _call_clashes(caller.input, callee)
    )
    yield from {problem.message: problem for problem in found}.values()


def doubts(program: Program) -> Iterator[Diagnostic]:
    """Yield the resources that are right in the source, and that the linker would get wrong."""
    for first, *others in program.resources.values():
        for other in others:
            if problem := _misread(first, other) or _unmergeable(first, other):
                yield problem


def _misread(first: Declared, second: Declared) -> Diagnostic | None:
    """Find two resources that the linker would take for one."""
    (one, ours), (other, theirs) = first, second
    name = ours.name
    full_names = [prototype(resource.symbol.removesuffix("_legacy")).name for resource in (ours, theirs)]
    if one is other:
        return refusal(
            f"{one} has two resources named '{name}', which DXC's linker merges", one, "rename one"
        )
    if full_names[0] != full_names[1]:
        message = f"DXC's linker ignores namespaces, and would merge '{full_names[0]}' with '{full_names[1]}'"
        return refusal(message, other, "rename one")
    members = [each.unit.shapes.members[name] for each in (one, other)]
    if name == LOOSE_GLOBALS and (members[0] != members[1] or None in members):
        return refusal(
            f"the loose globals of {one} and {other} would share the same bytes",
            other,
            "move them into a cbuffer with a name, or mark them `static const` if they are constants",
            differences((one.name, other.name), [each or ["(stripped)"] for each in members]),
        )
    return None


def _resource_clash(first: Declared, second: Declared) -> Diagnostic | None:
    (one, ours), (other, theirs) = first, second
    name = ours.name
    members = [each.unit.shapes.members[name] for each in (one, other)]
    heads = [f"{owner.unit.shapes.heads[name]} at {each.register}" for owner, each in (first, second)]
    both_known = None not in members
    lines = [[head, *(each or () if both_known else ())] for head, each in zip(heads, members, strict=True)]
    if not _agree(*lines):
        kind = "cbuffer" if ours.letter == theirs.letter == "b" else "resource"
        message = f"the {kind} '{name}' is not declared alike in {one} and {other}"
        return refusal(message, other, f"{SHARE}; or rename one", differences((one.name, other.name), lines))
    if both_known or ours.symbol != theirs.symbol:
        return None
    return _unchecked(f"'{name}'", other if members[0] else one)


def _unmergeable(first: Declared, second: Declared) -> Diagnostic | None:
    """A numbered profile lowers a buffer with matrices as it compiles, and renames it; `lib_6_x` does not."""
    (one, ours), (other, theirs) = first, second
    if ours.symbol == theirs.symbol or _resource_clash(first, second):
        return None
    mixed = (one.unit.minor == OFFLINE) != (other.unit.minor == OFFLINE)
    remedy = "only one is lib_6_x: give both that profile, or both a numbered one" if mixed else TWIN_BUFFERS
    return refusal(f"DXC's linker cannot merge the buffer '{ours.name}' of {one} and {other}", other, remedy)


def _agree(ours: Sequence[str], theirs: Sequence[str]) -> bool:
    """A link forgets the names of bit fields, so against a linked library only the other members count."""
    if any(LOST_BIT_FIELDS in line for line in (*ours, *theirs)):
        ours, theirs = (
            [line for line in lines if LOST_BIT_FIELDS not in line and " : " not in line]
            for lines in (ours, theirs)
        )
    return ours == theirs


def _call_clashes(caller: Input, callee: Symbol) -> Iterator[Diagnostic]:
    libraries, names = (caller, callee.input), (caller.name, callee.input.name)
    declared, defined = (library.unit.shapes.parameters.get(callee.name) for library in libraries)
    if declared and defined and declared != defined:
        name = prototype(callee.name).name
        yield refusal(
            f"{caller} declares '{signature(callee.name)}' otherwise than {callee.input} defines it",
            caller,
            SHARE,
            differences(names, [[f"{name}({', '.join(each)})"] for each in (declared, defined)]),
        )
    ours, theirs = (library.unit.shapes.structs[callee.name] for library in libraries)
    for name in ours | theirs:
        if name not in ours or name not in theirs:
            stripped = callee.input if name in ours else caller
            if not stripped.unit.shapes.has_structs:
                yield _unchecked(f"the struct '{name}'", stripped)
        elif not any(_agree(one, other) for one in ours[name] for other in theirs[name]):
            lines = differences(names, [min(ours[name]), min(theirs[name])])
            message = f"the struct '{name}' is not declared alike in {caller} and {callee.input}"
            yield refusal(message, caller, SHARE, [f"it passes between them in {callee}", *lines])


def _unchecked(what: str, stripped: Input) -> Diagnostic:
    message = f"cannot check that {what} is declared alike: {stripped} does not list its members"
    remedy = "compile that library with -Qkeep_reflect_in_dxil, or without -Qstrip_reflect"
    remedy = TWIN_BUFFERS if stripped.unit.has_statistics else remedy
    return Diagnostic("warning", message, stripped.source, remedy=remedy)


def differences(libraries: Sequence[str], declarations: Sequence[Sequence[str]]) -> list[str]:
    """Show each declaration from the first line at which they part to the last."""
    ours, theirs = declarations
    shortest = min(len(ours), len(theirs))
    start = next((n for n in range(shortest) if ours[n] != theirs[n]), max(shortest - 1, 0))
    end = next((n for n in range(shortest - start) if ours[~n] != theirs[~n]), 0)
    shown = []
    for library, lines in zip(libraries, declarations, strict=True):
        differing = lines[start : len(lines) - end]
        shown += [f"{library} has:", *(f"  {line}" for line in differing[:_LINES_SHOWN])]
        if len(differing) > _LINES_SHOWN:
            shown.append(f"  and {len(differing) - _LINES_SHOWN} more")
    return shown


def overlaps(program: Program) -> Iterator[Diagnostic]:
    """Yield the resources that claim one register. DXC has the last word: one may prove unused."""
    bound = sorted(
        (
            (resource.letter, resource.space, resource.first, resource.name, library, resource)
            for (library, resource), *_ in program.resources.values()
            if resource.first is not None
        ),
        key=lambda claim: claim[:4],
    )
    holder, end = None, (("", 0), 0.0)
    for letter, space, first, name, library, resource in bound:
        if holder and end[0] == (letter, space) and first < end[1]:
            yield refusal(
                f"'{holder[1].name}' and '{name}' both take {resource.register}",
                library,
                "give each a register of its own; -auto-binding-space numbers every library from 0",
                [
                    f"{owner}: '{each.name}' at {each.register}"
                    for owner, each in (holder, (library, resource))
                ],
            )
        reach = ((letter, space), first + (resource.size or float("inf")))
        if reach > end:
            holder, end = (library, resource), reach
