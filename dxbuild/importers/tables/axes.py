"""Turn the defines and output names of one shader's compiles into axes, and one `output` for all.

Plain permutations are tried first, with `exclude` for a few gaps. They need each macro's value to stand in
the names. Otherwise the macros that go together become an axis of named values, whose labels spell the names.
"""

import itertools
import math
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from dxbuild.graph.templates import piece_of
from dxbuild.importers.draft import as_value, unique
from dxbuild.importers.tables.naming import literal, shared_length, split_affixes, template_for

Row = dict[str, str | None]  # the value of each macro that varies; None where it is not defined
_Values = tuple[str | None, ...]

_TEMPLATE_FIELDS = ("name", "stem", "entry", "profile", "format", "ext", "variant")
_MOST_RULES = 16  # in `exclude`. With more gaps, a list of what is built is easier to read


class Axes(NamedTuple):
    keys: dict[str, Any]  # `permutations`, and perhaps `exclude`
    output: str
    fields: dict[str, list[str]]  # what each axis gives in a template, for each row


def find_axes(rows: Sequence[Row], names: Sequence[str]) -> Axes:
    """`rows` all differ, and so do the outputs' `names`."""
    return _plain(rows, names) or _named(rows, names, _factors(rows)) or _single(rows, names)


def _plain(rows: Sequence[Row], names: Sequence[str]) -> Axes | None:
    values = {macro: list({row[macro]: None for row in rows}) for macro in rows[0]}
    if math.prod(map(len, values.values())) >= 2 * len(rows) or not values.keys().isdisjoint(
        _TEMPLATE_FIELDS
    ):
        return None
    fields = {macro: [_in_name(row[macro]) for row in rows] for macro in values}
    output = template_for(names, fields)
    if output is None:
        return None
    keys: dict[str, Any] = {
        "permutations": {macro: list(map(as_value, own)) for macro, own in values.items()}
    }
    rules = list(itertools.islice(_gaps(rows, values), _MOST_RULES + 1))
    if len(rules) > _MOST_RULES:
        return None
    if rules:
        keys["exclude"] = [{macro: as_value(value) for macro, value in rule.items()} for rule in rules]
    return Axes(keys, output, fields)


def _in_name(value: str | None) -> str:
    """Return what {MACRO} gives for a value."""
    return piece_of("", value or "").removeprefix(".-")


def _gaps(rows: Sequence[Row], values: dict[str, list[str | None]]) -> Iterator[Row]:
    """Yield short rules that exclude every combination that is not a row, and no row."""
    present, rules = {tuple(row.values()) for row in rows}, list[Row]()
    for combination in itertools.product(*values.values()):
        gap = dict(zip(values, combination, strict=True))
        if combination in present or any(rule.items() <= gap.items() for rule in rules):
            continue
        for macro in values:
            wider = {other: value for other, value in gap.items() if other != macro}
            if not any(wider.items() <= row.items() for row in rows):
                gap = wider
        rules.append(gap)
        yield gap


def _factors(rows: Sequence[Row]) -> list[list[str]]:
    """Group the macros so that one is with each other that it does not combine with freely."""
    groups: list[list[str]] = []
    for macro in rows[0]:
        tied = [group for group in groups if not _is_product(rows, [group, [macro]])]
        groups = [group for group in groups if group not in tied]
        groups.append([*itertools.chain(*tied), macro])
    return groups


def _is_product(rows: Sequence[Row], groups: list[list[str]]) -> bool:
    def count(macros: list[str]) -> int:
        return len({_values(row, macros) for row in rows})

    return math.prod(map(count, groups)) == count(list(itertools.chain(*groups)))


def _values(row: Row, macros: list[str]) -> _Values:
    return tuple(row[macro] for macro in macros)


def _single(rows: Sequence[Row], names: Sequence[str]) -> Axes:
    """One axis, with a value for each row, can spell any names."""
    axes = _named(rows, names, [list(rows[0])])
    assert axes
    return axes


def _named(rows: Sequence[Row], names: Sequence[str], groups: list[list[str]]) -> Axes | None:
    """Make an axis of each group, if every name is made of one piece for each group, in one order."""
    if not _is_product(rows, groups):
        return None
    permutations: dict[str, Any] = {}
    output, fields, taken = "", {}, set(_TEMPLATE_FIELDS)
    left, rests = list(groups), list(names)
    while left:
        tried = ((group, _leading_pieces(rows, rests, group)) for group in left)
        group, pieces = next(((group, pieces) for group, pieces in tried if pieces), ([], None))
        if pieces is None:
            return None
        left.remove(group)
        rests = [
            rest.removeprefix(pieces[_values(row, group)]) for row, rest in zip(rows, rests, strict=True)
        ]
        axis, permutations[axis], template, labels = _axis(group, pieces, taken)
        fields[axis] = [labels[_values(row, group)] for row in rows]
        output += template
    return Axes({"permutations": permutations}, output, fields)


def _leading_pieces(rows: Sequence[Row], names: list[str], group: list[str]) -> dict[_Values, str] | None:
    """Return how the names start for each value of `group`, if the rest depends on other macros alone."""
    others = [macro for macro in rows[0] if macro not in group]
    by_value: dict[_Values, list[str]] = {}
    for row, name in zip(rows, names, strict=True):
        by_value.setdefault(_values(row, group), []).append(name)
    pieces = {values: own[0][: shared_length(own)] for values, own in by_value.items()}
    endings: dict[_Values, str] = {}
    for row, name in zip(rows, names, strict=True):
        ending = name.removeprefix(pieces[_values(row, group)])
        if endings.setdefault(_values(row, others), ending) != ending:
            return None
    return pieces if len(set(pieces.values())) > 1 else None


def _axis(
    macros: list[str], pieces: dict[_Values, str], taken: set[str]
) -> tuple[str, Any, str, dict[_Values, str]]:
    """Return an axis's name, its values as a manifest has them, its part of `output`, and its labels."""
    if len(macros) == 1 and macros[0].casefold() not in taken:
        labels = {values: _in_name(values[0]) for values in pieces}
        if template := template_for(list(pieces.values()), {macros[0]: list(labels.values())}):
            return unique(macros[0], taken), [as_value(value) for (value,) in pieces], template, labels
    axis = unique(_axis_name(macros), taken)
    start, middles, end = split_affixes(list(pieces.values()))
    labels, names = dict(zip(pieces, middles, strict=True)), set[str]()
    named: dict[str, dict[str, Any]] = {}
    for values, label in labels.items():
        defines = {
            macro: as_value(text) for macro, text in zip(macros, values, strict=True) if text is not None
        }
        name = unique("_".join(re.findall(r"[A-Za-z0-9]+", label)).lower() or "plain", names)
        named[name] = {"defines": defines} if defines else {}
        if label != name:
            named[name]["label"] = label
    return axis, named, f"{literal(start)}{{{axis}}}{literal(end)}", labels


def _axis_name(macros: list[str]) -> str:
    """MATERIAL_WATER and MATERIAL_SKIN make the axis MATERIAL."""
    words = [macro.partition("(")[0].split("_") for macro in macros]
    name = "_".join(words[0][: shared_length(words)]).strip("_")
    return name if len(macros) == 1 or name.upper() not in ("", "USE", "HAS", "ENABLE", "WITH") else "KIND"
