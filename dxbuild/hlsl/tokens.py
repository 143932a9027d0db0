"""The tokens of preprocessed text, which has no comments, and no directives but `#line` and `#pragma`."""

import codecs
import re
from collections.abc import Iterator

_LETTER = r"(?:[^\0-\x7f]|[A-Za-z_$])"
_LETTERS = r"[^\0-#%-/:-@\[-^`{-\x7f]*+"  # letters, digits, `_`, `$` and all that is not ASCII
WORD = _LETTER + _LETTERS
# A quote that is never closed runs to the end of its line, so that no text is searched twice.
QUOTED = r""""(?:\\.|[^"\\\n])*+"?|'(?:\\.|[^'\\\n])*+'?"""
DIRECTIVE = r"^\#.*"
CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">"}
MARKED_FILE = re.compile(r'#line \d+ "(.*)"')

_TOKEN_PATTERN = rf"""{WORD}(?:{QUOTED})? | [(),;{{}}\[\]] | \.?[0-9](?:[eEpP][+-]|[\w.\#$])*+
    | {QUOTED} | {DIRECTIVE}
    | <<= | >>= | \.\.\. | ->\*? | \+\+ | -- | << | >> | && | \|\| | :: | \#\# | \.\*
    | <[:%] | [:%]> | %: | [-+*/%&|^<>=!]= | [^ \t\r\n\f\v]"""
_NEXT_TOKEN = re.compile(rf"[ \t\r\n\f\v]*+({_TOKEN_PATTERN})", re.X | re.M)
_MARK_LINE = re.compile(r"(#(?<![^\n]#)line .*)")
_MARK = re.compile(r'#line (\d{1,10}) "(.*)"')
_WHOLE_MARK = re.compile(rf"^{_MARK.pattern}\r?\n?", re.M)
words_in = re.compile(WORD).findall
is_word = re.compile(WORD).fullmatch


def decode(text: bytes) -> str:
    return text.decode(errors="surrogateescape")


def encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def tokens_of(text: str) -> list[str]:
    """Return the tokens of `text`. A `#pragma` line is one token, and `#line` marks are left out."""
    return _NEXT_TOKEN.findall(_MARK_LINE.sub("", text).rstrip(" \t\r\n\f\v"))


def placed_tokens(text: str) -> Iterator[tuple[str, int]]:
    """Yield each token with its offset."""
    offset = 0
    for piece in _MARK_LINE.split(text):
        at = 0
        for token in tokens_of(piece):
            at = piece.index(token, at)
            yield token, offset + at
            at += len(token)
        offset += len(piece)


def write_mark(file: str, line: int) -> str:
    """Return a `#line` mark. `file` has its escapes already."""
    return f'#line {line} "{file}"'


def read_mark(line: str) -> tuple[str, int] | None:
    """Return the file, with its escapes as they stand, and the line that a `#line` mark gives."""
    found = _MARK.match(line)
    return (found[2], int(found[1])) if found else None


def unescaped(file: str) -> str:
    """Return the name that the file of a `#line` mark stands for."""
    if "\\" not in file:
        return file
    return decode(codecs.decode(encode(file), "unicode_escape").encode("latin-1"))


def stretches(text: str, file: str, line: int) -> list[tuple[str, int, str]]:
    """Cut `text` at its marks. Return the file and first line of each stretch, and its text."""
    if "#line " not in text:
        return [(file, line, text)]
    first, *rest = _WHOLE_MARK.split(text)
    return [(file, line, first), *zip(rest[1::3], map(int, rest[::3]), rest[2::3], strict=True)]


def numbered_lines(text: str, file: str, line: int) -> Iterator[tuple[str, int, str]]:
    """Yield the file, number and text of each line that is not blank. `text` starts at `file` and `line`."""
    for name, first, stretch in stretches(text, file, line):
        for number, content in enumerate(stretch.split("\n"), first):
            if content and not content.isspace():
                yield name, number, content
