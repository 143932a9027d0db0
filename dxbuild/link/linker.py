"""Run one link: check it, have DXC link it, mend the result and validate it."""

from collections.abc import Sequence

from dxbuild.container import Container, edit, sign
from dxbuild.dxc.diagnostics import Diagnostic, parse
from dxbuild.dxc.library import Dxc
from dxbuild.errors import ContainerError, DxbuildError
from dxbuild.link import declarations, subobjects
from dxbuild.link.assembly import rewrite
from dxbuild.link.link_map import describe
from dxbuild.link.mend import plan_edits
from dxbuild.link.plan import Plan, plan_link
from dxbuild.link.profiles import OFFLINE, Profile
from dxbuild.link.program import Input, refusal
from dxbuild.link.request import Library, Linked, LinkRequest
from dxbuild.link.unit import read_unit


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
    plan = plan_link(request, profile, inputs)
    try:
        container = None if plan.failed else _link_and_mend(dxc, plan)
    except DxbuildError as error:
        container = None
        plan.diagnostics.append(Diagnostic.of(error))
    if container is None:
        return Linked(None, tuple(plan.diagnostics), undefined=tuple(plan.undefined))
    link_map = describe(plan, container) if request.link_map else ""
    debug_name, debug_file = _split_debug_file(plan, container)
    if "Qstrip_reflect" in plan.options:  # left until now, because the link map needs the resources' names
        container.pop("STAT", None)
    data = container.to_bytes()
    data = data if profile.minor == OFFLINE else sign(data)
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


def _link_and_mend(dxc: Dxc, plan: Plan) -> Container | None:
    profile, program = plan.profile, plan.program
    edits = plan_edits(program, profile, plan.options, plan.names)
    outcome = dxc.link(
        {library.name.encode("unicode_escape").decode(): library.unit.linkable for library in program.inputs},
        "" if profile.is_library else program.roots[0].name,
        str(profile),
        [*plan.arguments, *(["-Vd"] if edits else [])],
    )
    if outcome.ok:
        plan.diagnostics += parse(outcome.log)
        container = Container.parse(outcome.data)
        if edits:
            rewrite(dxc, container, edits)
        if profile.is_library:
            subobjects.store(container, plan.subobjects)
        elif "Qstrip_rootsignature" not in plan.options:
            _attach_root_signature(plan, container)
        mended = container.to_bytes()
        if profile.minor == OFFLINE or (mended == outcome.data and not edits):
            return container
        outcome = dxc.validate(mended)
        if outcome.ok:
            return container
    overlaps = list(declarations.overlaps(program)) if "overlap" in outcome.log else []
    plan.diagnostics += overlaps or parse(outcome.log, failed=True)
    return None


def _attach_root_signature(plan: Plan, container: Container) -> None:
    library, name = plan.program.roots[0]
    entry = library.unit.entries[name]
    if entry.root_signature and "RTS0" not in container:
        try:
            edit.attach_root_signature(container, entry.root_signature)
        except ContainerError as error:
            raise ContainerError(error.message, remedy=error.remedy, file=library.source) from None
    elif not library.unit.has_statistics and library.unit.minor < 7:
        message = f"if '{name}' has a [RootSignature], it was stripped from {library} with its reflection"
        remedy = "compile that library without -Qstrip_reflect, or as lib_6_7 or later"
        plan.diagnostics.append(Diagnostic("warning", message, library.source, remedy=remedy))


def _split_debug_file(plan: Plan, container: Container) -> tuple[str, bytes]:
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
