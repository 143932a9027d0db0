"""Run one link. With DXC's linker that is: check it, link it, mend the result and validate it."""

import functools
import re
from collections.abc import Sequence

from msgspec.structs import replace

from dxbuild.container import Container, edit, sign
from dxbuild.diagnostics import Diagnostic
from dxbuild.dxc.library import Dxc, Outcome
from dxbuild.dxc.log import parse
from dxbuild.errors import ContainerError, DxbuildError
from dxbuild.link import mends
from dxbuild.link.checks import declarations, registers
from dxbuild.link.exports import subobjects
from dxbuild.link.link_map import describe
from dxbuild.link.mends.module_text import Assembly, Edit, rewrite
from dxbuild.link.model.flags import Options
from dxbuild.link.model.library import ParsedLibrary, decode_library
from dxbuild.link.model.mangling import declaration
from dxbuild.link.model.profiles import OFFLINE, Profile
from dxbuild.link.model.program import Input, refusal
from dxbuild.link.plan import LinkPlan, plan_link
from dxbuild.link.request import Library, Linked, LinkRequest

# An array, or a type that is not built in.
_HARD_TO_LOWER = re.compile(r"\[|(?:^|\(|, )(?:inout )?+(?!void|bool|half|float|double|u?int|min1|\))")
_FIND_DEAD_CODE = (
    "-sroa",
    "-sccp",
    "-instcombine",
    "-gvn",
    "-simplifycfg",
    "-dse",
    "-loop-deletion",
    "-adce",
)
_MOST_REPAIRS = 2
_BY_SOURCE = "if the same code compiles as one file, DXC's linker is at fault"


def link(dxc: Dxc, request: LinkRequest, libraries: Sequence[Library]) -> Linked:
    """Link `libraries` in the order given. Bad input gives diagnostics, never an exception."""
    libraries = list(dict.fromkeys(libraries))
    profile = _profile(dxc, request.profile)
    problems = [*_unknown_flags(dxc, request.flags), *_misfits(dxc, request, profile, libraries)]
    if problems or profile is None:
        return Linked(None, tuple(problems))
    try:
        if request.method == "source":
            from dxbuild.link.source.compile import link_from_source

            return link_from_source(dxc, request, profile, libraries)
        inputs = [_input(dxc, library) for library in libraries]
        return _run(dxc, plan_link(request, profile, inputs))
    except DxbuildError as error:
        return Linked(None, (Diagnostic.of(error),), linker_at_fault=request.method != "source")


@functools.lru_cache(maxsize=64)
def _profile(dxc: Dxc, text: str) -> Profile | None:
    """DXC 1.n knows shader model 6.n, and may know the next as a preview. Its linker crashes on any other."""
    newest = dxc.version()[1]
    preview = Profile.parse(text, newest + 1)
    if (
        preview
        and preview.minor == newest + 1
        and dxc.compile(b"", ["-T", f"lib_6_{newest + 1}", "-fcgl"]).ok
    ):
        return preview
    return Profile.parse(text, newest)


@functools.lru_cache(maxsize=64)
def _unknown_flags(dxc: Dxc, flags: tuple[str, ...]) -> list[Diagnostic]:
    """Most of a link's flags never reach DXC, so it is shown them here."""
    log = dxc.compile(b"", ["-T", "lib_6_6", "-P", *flags]).log if flags else ""
    return [refusal(log.strip(), None, "check its spelling")] if log.startswith("Unknown argument") else []


def _misfits(
    dxc: Dxc, request: LinkRequest, profile: Profile | None, libraries: Sequence[Library]
) -> list[Diagnostic]:
    problems = []
    if profile is None:
        stages = "vs, hs, ds, gs, ps or cs from 6_0, lib from 6_3, or ms or as from 6_5"
        message = f"this compiler cannot link to the profile '{request.profile}'"
        problems.append(refusal(message, None, f"use {stages}, up to 6_{dxc.version()[1]}"))
    if len({library.name for library in libraries}) < len(libraries):
        problems.append(refusal("two libraries of this link share a name", None, "list each library once"))
    if not libraries:
        problems.append(refusal("this link has no libraries", None, "name them in `libraries`"))
    return problems


def _input(dxc: Dxc, library: Library) -> Input:
    if library.summary:
        return Input(library, decode_library(library.summary))
    from dxbuild.link.model.read import read_library

    try:
        parsed: ParsedLibrary = read_library(library.data)
    except ContainerError as error:
        message = f"library '{library.name}' cannot be linked: {error.message}"
        raise ContainerError(message, remedy=error.remedy, file=library.source) from None
    return Input(replace(library, data=mends.linkable(dxc, library.data, parsed)), parsed)


def _run(dxc: Dxc, plan: LinkPlan) -> Linked:
    if plan.failed:
        return Linked(None, (*plan.diagnostics, *plan.doubts), undefined=tuple(plan.undefined))
    container = None if plan.doubts else _link_and_mend(dxc, plan)
    if container is None:
        return Linked(None, (*plan.doubts, *plan.diagnostics), linker_at_fault=not plan.failed)
    plan.diagnostics += registers.unbound(container, plan.profile)
    link_map = describe(plan, container) if plan.request.link_map else ""
    debug_name, debug_file = _split_debug_file(plan, container)
    if "Qstrip_reflect" in plan.options:  # left until now, because the link map needs the resources' names
        container.pop("STAT", None)
    data = container.to_bytes()
    data = data if plan.profile.minor == OFFLINE else sign(data)
    return Linked(data, tuple(plan.diagnostics), debug_name, debug_file, link_map)


def _link_and_mend(dxc: Dxc, plan: LinkPlan) -> Container | None:
    """Return None if there is a fault, which is then among the plan's diagnostics or doubts."""
    program, profile = plan.program, plan.profile
    edits = mends.plan_edits(program, profile, plan.options, plan.names)
    outcome = _repaired(dxc, plan, edits)
    if outcome.ok and (found := _oddities(plan, outcome.data)):
        if further := mends.cures(program, found):
            outcome = _repaired(dxc, plan, [*edits, *further])
            found = _oddities(plan, outcome.data) if outcome.ok else []
        plan.doubts += [
            refusal(f"DXC's linker leaves {each}, which vkd3d and dxil-spirv refuse", None, _BY_SOURCE)
            for each in found
        ]
    if not outcome.ok:
        _explain_failure(plan, outcome.log)
        return None
    container = Container.parse(outcome.data)
    if not profile.is_library:
        plan.doubts += registers.unsteady(program, lambda: _has_dead_resource(dxc, container))
        _attach_root_signature(dxc, plan, container)
    plan.diagnostics += parse(outcome.log)
    return None if plan.doubts or plan.failed else container


def _repaired(dxc: Dxc, plan: LinkPlan, edits: list[Edit]) -> Outcome:
    """Link, and again while the validator finds a fault that has a repair. Those are added to `edits`."""
    outcome = _attempt(dxc, plan, edits)
    for _ in range(_MOST_REPAIRS):
        further = [] if outcome.ok else mends.repairs(plan.program, plan.profile, outcome.log)
        if not further:
            break
        edits += further
        outcome = _attempt(dxc, plan, edits)
    return outcome


def _attempt(dxc: Dxc, plan: LinkPlan, edits: Sequence[Edit]) -> Outcome:
    """Link, mend, and validate whatever the linker has not."""
    profile, program = plan.profile, plan.program
    linked = dxc.link(
        {each.name.encode("unicode_escape").decode(): each.library.data for each in program.inputs},
        "" if profile.is_library else program.roots[0].name,
        str(profile),
        [*plan.arguments, *(["-Vd"] if edits else [])],
    )
    # The linker reports success after some errors, as when it finds no register for a resource.
    if not linked.ok or any(found.severity == "error" for found in parse(linked.log)):
        return linked._replace(ok=False)
    container = Container.parse(linked.data)
    if edits:
        rewrite(dxc, container, edits)
    if profile.is_library:
        subobjects.store(container, plan.subobjects)
    mended = linked._replace(data=container.to_bytes())
    if profile.minor == OFFLINE or (not edits and container == Container.parse(linked.data)):
        return mended
    validated = dxc.validate(mended.data)
    # The validator knows whether the shader model is a preview, which is marked and not signed.
    return mended._replace(data=sign(mended.data, like=validated.data)) if validated.ok else validated


def _oddities(plan: LinkPlan, data: bytes) -> list[str]:
    program = plan.program
    if not any(symbol.function.may_leave_oddities for symbol in program.reached):
        return []
    from dxbuild.ir import oddities

    found = oddities.oddities(data)
    if plan.profile.is_library:  # whose functions pass vectors and structs, also when it is compiled
        found &= {oddities.TWO_BACK_EDGES}
    elif plan.profile.stage == "amplification":  # whose payload is a struct in memory
        found.discard(oddities.STRUCT)
    if plan.profile.minor >= 9:  # where DXIL has vectors
        found.discard(oddities.VECTOR_ARRAY)
    return sorted(found)


def _has_dead_resource(dxc: Dxc, container: Container) -> bool:
    """Run the passes by which a compile finds code to be dead, and see whether a resource goes with it."""
    from dxbuild.ir.read import count_bindings

    assembly = Assembly(dxc, "DXIL", container["DXIL"])
    assembly.optimise("-basicaa", *_FIND_DEAD_CODE, *_FIND_DEAD_CODE)
    return count_bindings(assembly.assemble().to_bytes()) < count_bindings(container.to_bytes())


def _explain_failure(plan: LinkPlan, log: str) -> None:
    if "overlap" in log and (overlaps := list(declarations.overlaps(plan.program))):
        plan.doubts += overlaps  # a compile may find that one of them is not used
    elif re.search("could not be allocated|more than one unbounded", log):
        plan.diagnostics += map(registers.explain_unbounded, parse(log))
    elif "Vector type" in log:
        calls = dict.fromkeys(callee for _, _, callee in plan.program.calls() if callee)
        suspects = (each for each in calls if _HARD_TO_LOWER.search(declaration(each.name)))
        plan.doubts.append(
            refusal(
                "DXC's linker cannot break up a vector that passes between libraries",
                None,
                "it fails on a run-time index into an array beside or of vectors: "
                "pass one element, or move the function into a header",
                [f"it may be in {symbol}, in {symbol.input}" for symbol in suspects],
            )
        )
    else:
        first, *others = parse(log.replace("error: validation errors", ""), failed=True)
        message = f"DXC's linker gives no valid result: {first.message}"
        plan.doubts += [replace(first, severity="error", message=message, remedy=_BY_SOURCE), *others]


def _attach_root_signature(dxc: Dxc, plan: LinkPlan, container: Container) -> None:
    if "Qstrip_rootsignature" in plan.options:
        return
    library, name = plan.program.roots[0]
    root_signature = b"" if "RTS0" in container else library.unit.entries[name].root_signature
    try:
        if plan.options.root_macro:
            libraries = [each.library for each in (library, *plan.program.inputs)]
            root_signature = _compile_root_signature(dxc, plan.options, libraries)
        if root_signature:
            edit.attach_root_signature(container, root_signature)
    except DxbuildError as error:
        plan.diagnostics.append(replace(Diagnostic.of(error), file=library.source))


def _compile_root_signature(dxc: Dxc, options: Options, libraries: Sequence[Library]) -> bytes:
    source = f"#define ROOT {options.root_signature(libraries)}\n"
    outcome = dxc.compile(source.encode(), ["-T", options.root_profile, "-E", "ROOT"])
    if not outcome.ok:
        raise DxbuildError(f"in {options.root_macro}: {parse(outcome.log, failed=True)[0].message}")
    return outcome.data


def _split_debug_file(plan: LinkPlan, container: Container) -> tuple[str, bytes]:
    """The linker makes no PDB. The container with its debug information embedded serves as one."""
    if not plan.options.debug:
        return "", b""
    if "ILDB" not in container:
        message = "this link has no debug file, because its libraries hold no debug information"
        plan.diagnostics.append(Diagnostic("warning", message, remedy="compile them with -Zi -Qembed_debug"))
        return "", b""
    debug_file = container.to_bytes()
    if not plan.options.embeds_debug(library=plan.profile.is_library):
        del container["ILDB"]
    return edit.debug_name(container) or "", debug_file
