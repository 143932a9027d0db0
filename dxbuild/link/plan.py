"""Work out a link before DXC sees it: what it takes, what it exports, and all that is wrong with it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from dxbuild.container.parts.runtime_records import Subobject
from dxbuild.diagnostics import Diagnostic
from dxbuild.link.checks import declarations, symbols
from dxbuild.link.checks.hazards import hazards, losses
from dxbuild.link.checks.precision import lost_precision
from dxbuild.link.exports import subobjects
from dxbuild.link.exports.choose import IDENTIFIER, choose_exports
from dxbuild.link.mends import metadata
from dxbuild.link.mends.lanes import lost_helper_lanes
from dxbuild.link.model.flags import Options
from dxbuild.link.model.mangling import bare_name
from dxbuild.link.model.profiles import Profile
from dxbuild.link.model.program import Input, Program, Symbol, refusal
from dxbuild.link.request import LinkRequest


@dataclass
class LinkPlan:
    profile: Profile
    options: Options
    program: Program
    names: dict[Symbol, list[str]] = field(default_factory=dict)  # the public names of what is exported
    subobjects: list[Subobject] = field(default_factory=list)
    arguments: list[str] = field(default_factory=list)
    undefined: list[str] = field(default_factory=list)
    diagnostics: list[Diagnostic] = field(default_factory=list)

    @property
    def failed(self) -> bool:
        return any(diagnostic.severity == "error" for diagnostic in self.diagnostics)


def plan_link(request: LinkRequest, profile: Profile, inputs: Sequence[Input]) -> LinkPlan:
    options, program = Options(request.flags), Program(inputs)
    plan = LinkPlan(profile, options, program, arguments=options.linker_arguments(library=profile.is_library))
    plan.diagnostics += [*options.problems(), *symbols.mixed_compilers(inputs), *symbols.duplicates(program)]
    (_plan_library if profile.is_library else _plan_shader)(plan, request)
    for name, caller in symbols.undefined(program, request.imports if profile.is_library else ()).items():
        plan.undefined.append(name)
        plan.diagnostics.append(symbols.explain_undefined(program, name, caller, profile))
    plan.diagnostics += [
        *declarations.clashes(program, options),
        *hazards(program, profile),
        *lost_precision(program),
        *lost_helper_lanes(program, profile),
        *metadata.payload_problems(program, profile),
        *losses(program, profile, options),
    ]
    if plan.failed:
        plan.diagnostics += declarations.overlaps(program)
    return plan


def _plan_library(plan: LinkPlan, request: LinkRequest) -> None:
    program = plan.program
    declared, problems = subobjects.gather(program.inputs)
    plan.diagnostics += problems
    functions = {name: entry for each in program.inputs for name, entry in each.unit.exportable.items()}
    chosen = choose_exports(request.exports or (("", "*"),), functions, declared) if functions else None
    if chosen is None or request.exports == ():
        remedy = "mark functions `export`, and list at least one in `exports`"
        plan.diagnostics.append(refusal("this link has no function to export", None, remedy))
        return
    plan.subobjects, problems = subobjects.follow(declared, functions, chosen)
    plan.diagnostics += chosen.problems or problems
    plan.names = {program.definitions[name]: names for name, names in chosen.functions.items()}
    if request.exports:
        plan.arguments += chosen.arguments()
        program.take(plan.names)
    else:
        everything = (Symbol(each, name) for each in program.inputs for name in each.unit.symbols.functions)
        program.take([*plan.names, *(symbol for symbol in everything if not symbol.function.exported)])


def _plan_shader(plan: LinkPlan, request: LinkRequest) -> None:
    entry = public = request.entry
    if request.exports is not None:
        new, old = request.exports[0] if len(request.exports) == 1 else ("", "")
        if entry in (new, old) and IDENTIFIER.fullmatch(new or old):
            entry, public = old, new or old
        else:
            remedy = f'write exports = {{ NewName = "{entry}" }}, or link to a profile such as lib_6_6'
            message = f"in a link to a shader, `exports` can only rename the entry point '{entry}'"
            plan.diagnostics.append(refusal(message, None, remedy))
    symbol, problems = symbols.find_entry(plan.program, entry, plan.profile)
    plan.diagnostics += problems
    if symbol:
        plan.names = {symbol: [public or bare_name(symbol.name)]}
        plan.program.take([symbol])
