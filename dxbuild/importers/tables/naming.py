"""Find the template that gives a set of names, so that a folded table keeps each of its outputs' names."""

import itertools
import re
from collections.abc import Iterable, Mapping, Sequence

_FIELD = re.compile(r"(\{\{|\}\}|\{[^{}]*\})")
_WORD_BREAK = re.compile(r"(?<![A-Za-z0-9])|(?![A-Za-z0-9])|(?<=[a-z0-9])(?=[A-Z])")
_SHORTEST_ANYWHERE = 3


def literal(text: str) -> str:
    """Return the template that gives `text`."""
    return text.replace("{", "{{").replace("}", "}}")


def text_of(template: str) -> str:
    """Undo `literal`."""
    return template.format()


def shared_length(sequences: Iterable[Sequence[str]]) -> int:
    """Return how many characters, or parts, all of `sequences` start with."""
    columns = zip(*sequences, strict=False)
    return len(list(itertools.takewhile(lambda column: len(set(column)) == 1, columns)))


def with_field(template: str, field: str, value: str, last: bool = False) -> str:
    """Put {field} in place of the first `value` in a template, or of the `last`, if there is one."""
    pieces = _FIELD.split(template)
    places = [
        (index, found.start())
        for index in range(0, len(pieces), 2)
        for found in re.finditer(re.escape(value), pieces[index])
        # A short value may be there by chance, as "a" is in "data".
        if len(value) >= _SHORTEST_ANYWHERE
        or all(_WORD_BREAK.match(pieces[index], at) for at in found.span())
    ]
    if not (value and places):
        return template
    index, start = places[-1 if last else 0]
    pieces[index] = f"{pieces[index][:start]}{{{field}}}{pieces[index][start + len(value) :]}"
    return "".join(pieces)


def template_for(names: Sequence[str], fields: Mapping[str, Sequence[str]]) -> str | None:
    """Return a template that gives every name, or None. Each field has one value for each name."""
    pending, seen = [("", tuple(names))], set()
    while pending:
        template, rests = pending.pop()
        if not any(rests):
            return template
        if rests in seen:
            continue
        seen.add(rests)
        if all(rest[:1] == rests[0][:1] for rest in rests):
            pending.append((template + literal(rests[0][0]), tuple(rest[1:] for rest in rests)))
        for field, values in reversed(list(fields.items())):  # what is pushed last is tried first
            if all(map(str.startswith, rests, values)):
                pending.append((f"{template}{{{field}}}", tuple(map(str.removeprefix, rests, values))))
    return None


def split_affixes(texts: Sequence[str]) -> tuple[str, list[str], str]:
    """Return the words that all texts start with, what differs in each, and the words that all end with."""
    start = shared_length(texts)
    while not all(_WORD_BREAK.match(text, start) for text in texts):
        start -= 1
    end = shared_length(text[start:][::-1] for text in texts)
    while not all(_WORD_BREAK.match(text, len(text) - end) for text in texts):
        end -= 1
    return (
        texts[0][:start],
        [text[start : len(text) - end] for text in texts],
        texts[0][len(texts[0]) - end :],
    )
