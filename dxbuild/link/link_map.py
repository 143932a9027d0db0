"""The link map: how the link was made, what came from which library, the bindings and the exports."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from dxbuild.container import Container
from dxbuild.container.reflection import Binding
from dxbuild.container.reflection.bindings import read_bindings
from dxbuild.container.reflection.metadata import read_module
from dxbuild.container.root_check import REGISTER_LETTERS, register_text
from dxbuild.link.model.mangling import renamed, signature
from dxbuild.link.model.profiles import Profile
from dxbuild.link.plan import LinkPlan
from dxbuild.link.request import LinkRequest

Rows = Iterable[Sequence[str]]


def describe(plan: LinkPlan, linked: Container) -> str:
    """Return the map of a link by DXC's linker."""
    program = plan.program
    imports = {name: caller for caller, name, callee in program.calls() if callee is None}
    dropped = (symbol for symbol in program.definitions.values() if symbol not in program.reached)
    declared = {
        name: (any(resource.first is None for _, resource in users), [library.name for library, _ in users])
        for name, users in program.resources.items()
    }
    sections: dict[str, Rows] = {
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
        "Bindings": binding_rows(bindings_of(linked), declared),
    }
    return write_map(plan.request, "RTS0" in linked, sections)


def write_map(request: LinkRequest, has_root_signature: bool, sections: Mapping[str, Rows]) -> str:
    root_signature = ", with a root signature" if has_root_signature else ""
    method = "from source" if request.method == "source" else "by DXC's linker"
    why = f": {request.why}" if request.why else ""
    tables = (f"{title}\n{_table(rows)}" for title, each in sections.items() if (rows := list(each)))
    return "\n".join((f"Linked to {request.profile}{root_signature}\nMade {method}{why}\n", *tables))


def bindings_of(linked: Container) -> list[Binding]:
    return list(read_bindings(read_module(linked["STAT"], "STAT"))) if "STAT" in linked else []


def binding_rows(bindings: Iterable[Binding], declared: Mapping[str, tuple[bool, list[str]]]) -> Rows:
    """`declared` tells of each resource whether its register is automatic, and which libraries use it."""

    def order(each: Binding) -> tuple[str, int, bool, int]:
        return (
            REGISTER_LETTERS[each.register_class],
            each.space or 0,
            each.register is None,
            each.register or 0,
        )

    for binding in sorted(bindings, key=order):
        automatic, libraries = declared.get(binding.name or "", (False, []))
        register = "unassigned"
        if binding.register is not None:
            register = register_text(
                binding.register_class, binding.space or 0, binding.register, binding.count
            )
        yield register, binding.name or "", "automatic" if automatic else "explicit", ", ".join(libraries)


def _exports(plan: LinkPlan) -> Iterator[Sequence[str]]:
    for symbol, names in plan.names.items():
        entry = symbol.input.unit.entries.get(symbol.name)
        for public in (renamed(symbol.name, name) for name in names):
            was = "" if public == symbol.name else f"was {symbol}"
            yield signature(public), entry.stage if entry else "function", symbol.input.name, was


def _table(rows: list[Sequence[str]]) -> str:
    widths = [
        max(len(row[column]) for row in rows if column < len(row)) for column in range(max(map(len, rows)))
    ]
    return "".join("  " + "  ".join(map(str.ljust, row, widths)).rstrip() + "\n" for row in rows)
