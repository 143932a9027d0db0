"""Why a step has to run, as data, from the same fields that say whether it does."""

from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple


class Why(StrEnum):
    NEW = "it has not been built"
    CHANGED = "{} changed"
    ADDED = "{} added"
    REMOVED = "{} removed"
    APPEARED = "{} appeared"
    GONE = "{} is gone"
    ALTERED = "output {} was altered or deleted"
    CLOCK = "it reads the clock"
    WAITS = "{} runs first, and may change"


class Reason(NamedTuple):
    why: Why
    subject: str = ""

    def __str__(self) -> str:
        return self.why.format(self.subject)


def between_commands(old: str, new: str) -> Iterator[Reason]:
    return _between(_settings(old), _settings(new), "the order of arguments")


def between_tools(old: str, new: str) -> Iterator[Reason]:
    before, after = (dict(line.split("\t", 1) for line in text.split("\n") if line) for text in (old, new))
    return _between(before, after, "the order of plugins")


def _between(before: dict[str, str], after: dict[str, str], otherwise: str) -> Iterator[Reason]:
    for subject in before | after:
        if before.get(subject) != after.get(subject):
            why = Why.ADDED if subject not in before else Why.REMOVED if subject not in after else Why.CHANGED
            yield Reason(why, subject)
    if before == after:
        yield Reason(Why.CHANGED, otherwise)


def _settings(command: str) -> dict[str, str]:
    settings: dict[str, str] = {}
    subject = ""
    for word in command.split("\0"):
        head, _, rest = word.partition(" ")
        if word.startswith("-D") and len(word) > 2:
            subject = f"define {word[2:].partition('=')[0]}"
        elif word.startswith("-I") and len(word) > 2:
            subject = f"include folder {word[2:]}"
        elif word.startswith("-"):
            subject = {"-T": "profile", "-E": "entry"}.get(word, f"flag {word}")
        elif rest and head in ("source", "exports", "link", "library"):
            subject = {"link": "the link's settings", "library": word}.get(head, head)
        settings[subject] = f"{settings.get(subject, '')} {word}"
    return settings
