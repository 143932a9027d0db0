"""Run one link: check it, have DXC link it, mend the result and validate it."""

import re
from collections.abc import Sequence

import msgspec

from dxbuild.container import Container, edit, sign
from dxbuild.diagnostics import Diagnostic
from dxbuild.dxc.library import Dxc, Outcome
from dxbuild.dxc.log import parse
from dxbuild.errors import ContainerError, DxbuildError
from dxbuild.link.checks import declarations
from dxbuild.link.exports import subobjects
from dxbuild.link.link_map import describe
from dxbuild.link.mends import lanes
from dxbuild.link.mends.metadata import plan_edits, repairs
from dxbuild.link.mends.module_text import Edit, rewrite
from dxbuild.link.model.library import read_unit
from dxbuild.link.model.mangling import declaration
from dxbuild.link.model.profiles import OFFLINE, Profile
from dxbuild.link.model.program import Input, Symbol, refusal
from dxbuild.link.plan import LinkPlan, plan_link
from dxbuild.link.request import Library, Linked, LinkRequest

# A bool matrix, an array, or a type that is not built in.
_HARD_TO_LOWER = re.compile(
    r"bool\dx|\[|(?:^|\(|, )(?:inout )?+(?!void|bool|half|float|double|u?int|min1|\))"
)


def link(dxc: Dxc, request: LinkRequest, libraries: Sequence[Library]) -> Linked:
    """Link `libraries` in the order given. Bad input gives diagnostics, never an exception."""
    inputs, problems = _read_inputs(libraries)
    newest = dxc.version()[1]  # DXC 1.n knows shader model 6.n
    profile = Profile.parse(request.profile, newest)
    if profile is None:
        remedy = (
            f"use vs, hs, ds, gs, ps or cs from 6_0, lib from 6_3, or ms or as from 6_5, up to 6_{newest}"
        )
        problems.append(
            refusal(f"this compiler cannot link to the profile '{request.profile}'", None, remedy)
        )
    if problems or profile is None:
        return Linked(None, tuple(problems))
    try:
        return _run(dxc, plan_link(request, profile, inputs), with_map=request.link_map)
    except DxbuildError as error:
        return Linked(None, (Diagnostic.of(error),))


def _run(dxc: Dxc, plan: LinkPlan, *, with_map: bool) -> Linked:
    container = None if plan.failed else _link_and_mend(dxc, plan)
    if container is None:
        return Linked(None, tuple(plan.diagnostics), undefined=tuple(plan.undefined))
    link_map = describe(plan, container) if with_map else ""
    debug_name, debug_file = _split_debug_file(plan, container)
    if "Qstrip_reflect" in plan.options:  # left until now, because the link map needs the resources' names
        container.pop("STAT", None)
    data = container.to_bytes()
    data = data if plan.profile.minor == OFFLINE else sign(data)
    return Linked(data, tuple(plan.diagnostics), debug_name, debug_file, link_map)


def _read_inputs(libraries: Sequence[Library]) -> tuple[list[Input], list[Diagnostic]]:
    inputs, problems = [], []
    for library in dict.fromkeys(libraries):
        try:
            inputs.append(Input(library.name, library.source, read_unit(library.data)))
        except ContainerError as error:
            message = f"library '{library.name}' cannot be linked: {error.message}"
            problems.append(Diagnostic("error", message, library.source, remedy=error.remedy))
    if len({library.name for library in inputs}) < len(inputs):
        problems.append(refusal("two libraries of this link share a name", None, "list each library once"))
    if not libraries:
        problems.append(refusal("this link has no libraries", None, "name them in `libraries`"))
    return inputs, problems


def _link_and_mend(dxc: Dxc, plan: LinkPlan) -> Container | None:
    edits = plan_edits(plan.program, plan.profile, plan.options, plan.names)
    outcome = _attempt(dxc, plan, edits)
    if not outcome.ok and (further := repairs(plan.program, plan.profile, outcome.log)):
        outcome = _attempt(dxc, plan, [*edits, *further])
    plan.diagnostics += parse(outcome.log) if outcome.ok else _explain_failure(plan, outcome.log)
    return Container.parse(outcome.data) if outcome.ok else None


def _attempt(dxc: Dxc, plan: LinkPlan, edits: Sequence[Edit]) -> Outcome:
    """Link, mend, and validate whatever the linker has not."""
    profile, program = plan.profile, plan.program
    linked = dxc.link(
        {
            library.name.encode("unicode_escape").decode(): lanes.linkable(dxc, library.unit)
            for library in program.inputs
        },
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
    elif "Qstrip_rootsignature" not in plan.options:
        _attach_root_signature(program.roots[0], container)
    mended = linked._replace(data=container.to_bytes())
    if profile.minor == OFFLINE or (mended == linked and not edits):
        return mended
    validated = dxc.validate(mended.data)
    return mended if validated.ok else validated


def _explain_failure(plan: LinkPlan, log: str) -> list[Diagnostic]:
    if "overlap" in log and (overlaps := list(declarations.overlaps(plan.program))):
        return overlaps
    if re.search("could not be allocated|more than one unbounded", log):
        remedy = "give each unbounded array a space of its own, such as register(t0, space1)"
        detail = "  an unbounded array takes every later register, and a link hands them out by name"
        return [msgspec.structs.replace(found, detail=detail, remedy=remedy) for found in parse(log)]
    if "Vector type" in log:
        calls = dict.fromkeys(callee for _, _, callee in plan.program.calls() if callee)
        suspects = (each for each in calls if _HARD_TO_LOWER.search(declaration(each.name)))
        return [
            refusal(
                "DXC's linker cannot break up a vector that passes between libraries",
                None,
                "it fails on bool matrices, and on arrays of vectors (in structs too) with a run-time index: "
                "pass one element, or move the function into a header",
                [f"it may be in {symbol}, in {symbol.input}" for symbol in suspects],
            )
        ]
    *others, last = parse(log.replace("error: validation errors", ""), failed=True)
    remedy = "if the same code compiles as one file, DXC's linker is at fault: build it as a [shader]"
    return [*others, msgspec.structs.replace(last, remedy=remedy)]


def _attach_root_signature(entry: Symbol, container: Container) -> None:
    root_signature = entry.input.unit.entries[entry.name].root_signature
    if root_signature and "RTS0" not in container:
        try:
            edit.attach_root_signature(container, root_signature)
        except ContainerError as error:
            raise ContainerError(error.message, remedy=error.remedy, file=entry.input.source) from None


def _split_debug_file(plan: LinkPlan, container: Container) -> tuple[str, bytes]:
    """The linker makes no PDB. The container with its debug information embedded serves as one."""
    if not plan.options.debug:
        return "", b""
    if "ILDB" not in container:
        message = "this link has no debug file, because its libraries hold no debug information"
        plan.diagnostics.append(Diagnostic("warning", message, remedy="compile them with -Zi -Qembed_debug"))
        return "", b""
    debug_file = container.to_bytes()
    embedded = plan.profile.is_library or "Qembed_debug" in plan.options  # a later link needs it embedded
    if "Qstrip_debug" in plan.options or not embedded:
        del container["ILDB"]
    return edit.debug_name(container) or "", debug_file
