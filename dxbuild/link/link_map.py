"""The link map: what came from which library, what was dropped, the bindings and the exports."""

from collections.abc import Iterable, Iterator, Sequence

from dxbuild.container import Container
from dxbuild.container.root_check import REGISTER_LETTERS, register_text
from dxbuild.ir.metadata import read_metadata
from dxbuild.ir.module import load_module
from dxbuild.link.model.library import read_resources
from dxbuild.link.model.mangling import renamed, signature
from dxbuild.link.model.profiles import Profile
from dxbuild.link.plan import LinkPlan

_CLASSES = {letter: name for name, letter in REGISTER_LETTERS.items()}


def describe(plan: LinkPlan, linked: Container) -> str:
    program = plan.program
    imports = {name: caller for caller, name, callee in program.calls() if callee is None}
    dropped = (symbol for symbol in program.definitions.values() if symbol not in program.reached)
    sections: dict[str, Iterable[Sequence[str]]] = {
        "Libraries": (
            (each.name, each.source or "(linked)", str(Profile("library", each.unit.minor)))
            + (() if each in program.contributors else ("unused",))
            for each in program.inputs
        ),
        "Exports": _exports(plan),
        "Subobjects": ((each.name, each.kind) for each in plan.subobjects),
        "Imports": ((signature(name), f"called by {caller}") for name, caller in imports.items()),
        "Functions": (
            (str(symbol), symbol.input.name, f"called by {caller}" if caller else "")
            for symbol, caller in program.reached.items()
        ),
        "Dropped": ((str(symbol), symbol.input.name) for symbol in dropped),
        "Bindings": _bindings(plan, linked),
    }
    tables = (f"{title}\n{_table(rows)}" for title, each in sections.items() if (rows := list(each)))
    root_signature = ", with a root signature" if "RTS0" in linked else ""
    return "\n".join((f"Linked to {plan.profile}{root_signature}\n", *tables))


def _exports(plan: LinkPlan) -> Iterator[Sequence[str]]:
    for symbol, names in plan.names.items():
        entry = symbol.input.unit.entries.get(symbol.name)
        for public in (renamed(symbol.name, name) for name in names):
            was = "" if public == symbol.name else f"was {symbol}"
            yield signature(public), entry.stage if entry else "function", symbol.input.name, was


def _bindings(plan: LinkPlan, linked: Container) -> Iterator[Sequence[str]]:
    declared = plan.program.resources()
    resources = read_resources(read_metadata(str(load_module(linked.to_bytes(), "STAT"))))
    for resource in sorted(resources, key=lambda r: (r.letter, r.space, r.first is None, r.first or 0)):
        users = declared.get(resource.name, [])
        automatic = any(declaration.first is None for _, declaration in users)
        if resource.first is None:
            register = "unassigned"
        else:
            register = register_text(_CLASSES[resource.letter], resource.space, resource.first, resource.size)
        libraries = ", ".join(library.name for library, _ in users)
        yield register, resource.name, "automatic" if automatic else "explicit", libraries


def _table(rows: list[Sequence[str]]) -> str:
    widths = [
        max(len(row[column]) for row in rows if column < len(row)) for column in range(max(map(len, rows)))
    ]
    return "".join("  " + "  ".join(map(str.ljust, row, widths)).rstrip() + "\n" for row in rows)
