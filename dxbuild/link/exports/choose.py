"""Work out which symbols an export map keeps, and under what names.

DXC is given the answer as exact symbols in a fixed order, so none of its own matching applies.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field

from dxbuild.diagnostics import Diagnostic
from dxbuild.ir.text import escape
from dxbuild.link.exports import patterns
from dxbuild.link.model.mangling import bare_name, renamed, signature
from dxbuild.link.request import ExportMap, LinkRequest

IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


@dataclass
class Exports:
    """The public names of each symbol that is kept."""

    functions: dict[str, list[str]] = field(default_factory=dict)
    subobjects: dict[str, list[str]] = field(default_factory=dict)  # empty if the map names none
    problems: list[Diagnostic] = field(default_factory=list)

    def arguments(self) -> list[str]:
        pairs = sorted((symbol, name) for symbol, names in self.functions.items() for name in names)
        # DXC undoes escapes only in a name that starts with one.
        spelled = (f"{_argument(name)}={_argument(symbol)}" for symbol, name in pairs)
        return ["-exports", ";".join(spelled)]


def choose_exports(
    export_map: ExportMap, functions: Mapping[str, bool], subobjects: Collection[str]
) -> Exports:
    """`functions` tells for each symbol that may be exported whether it is an entry point."""
    chosen = Exports()
    for public, pattern in export_map:
        if pattern == patterns.ENTRY_POINTS:
            kept, found = chosen.functions, {s: bare_name(s) for s, entry in functions.items() if entry}
        elif found := _matches(pattern, functions):
            kept = chosen.functions
        else:
            kept, found = chosen.subobjects, _matches(pattern, subobjects)
        if problem := _misfit(public, pattern, found, [*functions, *subobjects]):
            chosen.problems.append(problem)
            continue
        for symbol, starred in found.items():
            name = public.replace("*", starred) or bare_name(symbol)
            if name not in kept.setdefault(symbol, []):
                kept[symbol].append(name)
    if not chosen.functions and not chosen.problems:
        remedy = "DXC cannot make a library without one: name a function or an entry point"
        chosen.problems.append(Diagnostic("error", "`exports` keeps no function", remedy=remedy))
    kept_subobjects = chosen.subobjects or {name: [name] for name in subobjects}
    chosen.problems.extend(_collisions(chosen.functions, kept_subobjects, functions))
    return chosen


def entry_names(request: LinkRequest) -> tuple[str, str, list[Diagnostic]]:
    """Return the name of a shader's entry point in its library, its public name, and what is wrong."""
    entry = request.entry
    if request.exports is None:
        return entry, entry, []
    new, old = request.exports[0] if len(request.exports) == 1 else ("", "")
    if entry in (new, old) and IDENTIFIER.fullmatch(new or old):
        return old, new or old, []
    remedy = f'write exports = {{ NewName = "{entry}" }}, or link to a profile such as lib_6_6'
    message = f"in a link to a shader, `exports` can only rename the entry point '{entry}'"
    return entry, entry, [Diagnostic("error", message, remedy=remedy)]


def _matches(pattern: str, symbols: Collection[str]) -> dict[str, str]:
    return {s: starred for s in symbols if (starred := patterns.match(pattern, s)) is not None}


def _misfit(public: str, pattern: str, found: dict[str, str], known: list[str]) -> Diagnostic | None:
    if not found and pattern == patterns.ENTRY_POINTS:
        remedy = 'mark each entry point with its stage, as in [shader("raygeneration")]'
        return Diagnostic("error", "there are no entry points to export", remedy=remedy)
    if not found:
        remedy = patterns.nearest(pattern, known) or "mark a function `export`, or an entry point [shader]"
        return Diagnostic("error", f"cannot export '{pattern}': nothing matches it", remedy=remedy)
    if not public:
        return None
    has_star = "*" in pattern or pattern == patterns.ENTRY_POINTS
    names = [public.replace("*", starred) if has_star else public for starred in found.values()]
    if not all(map(IDENTIFIER.fullmatch, names)):
        remedy = "use letters, digits and `_`; a `*` stands for the one in the pattern"
        return Diagnostic("error", f"'{public}' cannot be the name of an export", remedy=remedy)
    if "*" not in public and len({bare_name(symbol) for symbol in found}) > 1:
        return Diagnostic(
            "error",
            f"'{pattern}' matches several names, which cannot all become '{public}'",
            detail="\n".join(f"  {signature(symbol)}" for symbol in found),
            remedy=f"put a `*` in the new name, as in '{public}_*'",
        )
    return None


def _collisions(
    functions: dict[str, list[str]], subobjects: dict[str, list[str]], is_entry: Mapping[str, bool]
) -> Iterator[Diagnostic]:
    """Overloads may share a name. Entry points and subobjects, which Direct3D looks up by name, may not."""
    claims: dict[str, list[str]] = {}
    for symbol, names in (*functions.items(), *subobjects.items()):
        for name in names:
            claims.setdefault(name, []).append(symbol)
    for name, symbols in claims.items():
        distinct = len({signature(renamed(symbol, name)) for symbol in symbols}) == len(symbols)
        if len(symbols) > 1 and (not distinct or any(is_entry.get(symbol, True) for symbol in symbols)):
            clashing = " and ".join(f"'{signature(symbol)}'" for symbol in symbols)
            message = f"{clashing} would share the exported name '{name}'"
            yield Diagnostic("error", message, remedy="give each a name of its own in `exports`")


def _argument(name: str) -> str:
    data = name.encode()
    return name if IDENTIFIER.fullmatch(name) else escape(data)
