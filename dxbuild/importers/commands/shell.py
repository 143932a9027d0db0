"""Find the dxc and fxc commands in a text: a build log, a plain script, or the command of a build step.

This is no shell. It follows changes of folder, and expands no variable and no loop.
"""

import posixpath
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from dxbuild.files.names import tidy
from dxbuild.importers.commands.arguments import split_words

_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
_CONTINUED = re.compile(r"(?:(?<!~)\^|(?<=\s)[\\`])$")
# What MSBuild, Ninja, Make, `set -x` and a batch file put before a command.
_LEAD = re.compile(r"(?:\s|\d+>|\[[\d/% ]+\]|[+@])*")
_PROMPT = re.compile(r'(?:PS )?([A-Za-z]:\\[^>"]*)>')
_NOT_RUN = re.compile(r"(?:rem|echo|set)(?![\w-])|::|#|//", re.I)
_THROUGH_CMD = re.compile(r'\bcmd(?:\.exe)?"? +/c +"(.*)"\s*$', re.I)
_MAKE_FOLDER = re.compile(r"(Entering|Leaving) directory [`'\"](.*)['\"]")
_CHANGE_OF_FOLDER = re.compile(r'(?:^|[&;(])\s*(cd|pushd|popd)(?![\w-])(?: +/d )? *("[^"]*"|[^&;|]*)', re.I)
_COMPILER = re.compile(
    r"""(?: (?<![\w.-]) ([df]xc) (?:-[\d.]+)? (?:\.exe)?      # by its name or path
          | [%$][({]? \w{0,40}? ([df]xc) \w{0,40} [%)}]?      # or by a variable such as %FXC%
        ) ["']? \s+ (?![\s&;|])""",
    re.I | re.X,
)
_ARGUMENTS = re.compile(
    r"""(?: \\" | "[^"]*" | '[^']*' | (?<=\s)\d?>&\d | ;(?=\S) | (?!\s\#)[^&|;] )*+""", re.X
)
_REDIRECTION = re.compile(r"""("[^"]*"|'[^']*') | (?:(?<=\s)\d)? >>? \s* (?:"[^"]*"|\S+)""", re.X)
_PROFILE = re.compile(r"""(?<!\S)["']?[-/]T\s*["']?[a-z]+_\d_""", re.I)
_VARIABLE = re.compile(r"%\w+%|%~?[a-z]*\d|%%~?\w+|![A-Za-z_]\w*!|\$\w+|[$%@]\([^)]*\)|\$\{[^}]*\}")
_ON_WINDOWS = re.compile(r"\\[\w.]|\.exe\b")
_SCRIPT_FOLDER = re.compile(r"%~dp0\\?", re.I)


class Command(NamedTuple):
    """A command that compiles a shader."""

    line: int
    folder: str  # where it runs: absolute, or from where the text starts
    program: str  # "dxc" or "fxc"; "" for another program that is given a profile
    words: list[str]
    variables: list[str]  # those among its arguments, which only a shell could expand


def find_commands(text: str, own_folder: str) -> Iterator[Command]:
    """`own_folder` is the absolute folder of the text's file, which a batch file calls %~dp0."""
    folders = ["."]
    for number, line in _lines(text):
        line = _SCRIPT_FOLDER.sub(lambda _: f"{own_folder}/", line)
        prompt = _PROMPT.match(line)
        if prompt and not _COMPILER.search(prompt[1]):  # else the > redirects
            folders, line = [tidy(prompt[1])], line[prompt.end() :].lstrip()
        if _NOT_RUN.match(line):
            continue
        if moved := _MAKE_FOLDER.search(line):
            _move(folders, "pushd" if moved[1] == "Entering" else "popd", moved[2])
            continue
        if wrapped := _THROUGH_CMD.search(line):
            line = wrapped[1]
        # Make and Ninja give each line a shell of its own, so `cd x && ...` does not outlast it.
        own = list(folders) if "&&" in line else folders
        yield from _commands_of(number, line, own)


def _lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield each line with those that continue it, and without what a tool has put before it."""
    parts: list[str] = []
    for number, line in enumerate([*re.split(r"\r*\n|\r", _COLOUR.sub("", text)), ""], 1):
        parts.append(_CONTINUED.sub("", line.rstrip()))
        if parts[-1] == line.rstrip():
            yield number - len(parts) + 1, _LEAD.sub("", "".join(parts), count=1)
            parts = []


def _commands_of(number: int, line: str, folders: list[str]) -> Iterator[Command]:
    on_windows, start = bool(_ON_WINDOWS.search(line)), 0
    while compiler := _COMPILER.search(line, start):
        arguments = _ARGUMENTS.match(line, compiler.end(), _end_of_quotation(line, compiler))
        assert arguments
        _follow(line[start : compiler.start()], folders)
        text = _REDIRECTION.sub(lambda found: found[1] or "", arguments[0])
        variables = _VARIABLE.findall(text)
        if _PROFILE.search(text) or variables or re.search(r"(?<!\S)[\"']?@", text):
            program = (compiler[1] or compiler[2]).lower()
            yield Command(number, folders[-1], program, _split(text, on_windows), variables)
        start = arguments.end()
    _follow(line[start:], folders)
    if _PROFILE.search(line, start):
        yield Command(number, folders[-1], "", [], [])


def _end_of_quotation(line: str, compiler: re.Match[str]) -> int:
    """A whole command may stand in quotes, after `sh -c` or in a message. If not, return the line's end."""
    program = (line[: compiler.start()].rpartition(" ")[2] + compiler[0]).strip()
    if program[0] in "\"'" and program.count(program[0]) == 1:
        closing = re.compile(rf"{program[0]}(?!\w)").finditer(line, compiler.end())
        return max((quote.start() for quote in closing), default=len(line))
    return len(line)


def _follow(text: str, folders: list[str]) -> None:
    for verb, folder in _CHANGE_OF_FOLDER.findall(text):
        _move(folders, verb.lower(), folder.strip().strip("\"'"))


def _move(folders: list[str], verb: str, folder: str) -> None:
    """`folders` is the stack of pushd, with the working folder last."""
    if verb == "popd":
        if len(folders) > 1:
            folders.pop()
        return
    if verb == "pushd":
        folders.append(folders[-1])
    if folder and not _VARIABLE.search(folder):
        folders[-1] = within(folders[-1], folder)


def within(folder: str, path: str) -> str:
    """Join paths of either system, whichever this one is."""
    path = tidy(path)
    return posixpath.normpath(path if is_absolute(path) else f"{folder}/{path}")


def is_absolute(path: str) -> bool:
    return re.match(r"[/\\]|[A-Za-z]:", path) is not None


def _split(text: str, on_windows: bool) -> list[str]:
    if not on_windows and ("'" in text or "\\" in text):
        with suppress(ValueError):
            return shlex.split(text)
    return split_words(text)
