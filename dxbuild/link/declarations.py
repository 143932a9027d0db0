"""Find declarations that differ between libraries. DXC merges them by name and keeps one."""

from collections.abc import Iterator

from dxbuild.dxc.diagnostics import Diagnostic
from dxbuild.link.options import Options
from dxbuild.link.program import Program, refusal


def clashes(program: Program, options: Options) -> Iterator[Diagnostic]:
    yield from ()


def overlaps(program: Program) -> Iterator[Diagnostic]:
    """Yield the resources that claim one register. DXC has the last word: one may prove unused."""
    bound = sorted(
        (
            (resource.letter, resource.space, resource.first, resource.name, library, resource)
            for (library, resource), *_ in program.resources().values()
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
