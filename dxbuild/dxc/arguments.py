"""Read DXC argument lists, and put them in a form that DXC reads rightly."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

_ESCAPED = re.compile(r"~u([0-9a-f]+)~")


def option_values(pattern: re.Pattern[str], arguments: Sequence[str]) -> list[str]:
    """Return the values of the options that match, whether joined to them or separate."""
    pairs = zip(arguments, [*arguments[1:], ""], strict=True)
    return [found[1] or following for word, following in pairs if (found := pattern.fullmatch(word))]


def without_preprocessor_options(arguments: Sequence[str]) -> Iterator[str]:
    words = iter(arguments)
    for word in words:
        if word in ("-D", "-I"):
            next(words, None)
        elif not word.startswith(("-D", "-I")):
            yield word


def escape(argument: str) -> str:
    """DXC garbles arguments that are not ASCII. The include handler undoes this."""
    return re.sub(r"[^\0-\x7f]|~(?=u)", lambda found: f"~u{ord(found[0]):x}~", argument)


@lru_cache(maxsize=1 << 14)
def name_of(spelling: str) -> str:
    """Return our name for a file that DXC spells in its own way."""
    name = _ESCAPED.sub(lambda found: chr(int(found[1], 16)), spelling).replace("\\", "/")
    lead = "//" if name.startswith("//") else "/" if name.startswith("/") else ""
    return lead + "/".join(part for part in name.split("/") if part not in ("", "."))


def as_ascii(arguments: Sequence[str]) -> tuple[Sequence[str], list[str]]:
    """Return arguments that DXC reads rightly, and the defines that have to go into the source."""
    joined = "".join(arguments)
    if joined.isascii() and "~u" not in joined:
        return arguments, []
    plain: list[str] = []
    defines: list[str] = []
    words = iter(arguments)
    for word in words:
        if not word.startswith("-D"):
            plain.append(escape(word))
        elif (define := word[2:] or next(words, "")).isascii():
            plain += ["-D", define]
        else:
            defines.append(define)
    return plain, defines
