"""Write diagnostics so that people can read them and editors can jump to them."""

import os
import sys

from dxbuild.errors import DxbuildError
from dxbuild.report import Message

STYLES = ("gcc", "msvc", "github")
_COLOURS = {"error": "1;31", "warning": "1;33", "note": "1;36", "help": "1;32", "good": "32", "faint": "2"}


class Printer:
    """`root` is the folder that messages' paths start at; they are shown from the working folder."""

    def __init__(self, style: str = "gcc", root: str = "") -> None:
        self.style, self.root = style, root
        self.said: set[tuple[object, ...]] = set()  # the errors that were printed while the build ran
        self.terminal = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        # Of Windows's consoles, only these are sure to understand escape codes.
        self.codes = self.terminal and (
            os.name != "nt" or bool({"WT_SESSION", "TERM_PROGRAM"} & os.environ.keys())
        )

    def say(self, text: str) -> None:
        print(text, file=sys.stderr, flush=True)

    def error(self, error: DxbuildError) -> None:
        self.say(self.format(Message.of(error)))

    def paint(self, text: str, role: str) -> str:
        return (
            f"\x1b[{_COLOURS[role]}m{text}\x1b[0m" if self.codes and not os.environ.get("NO_COLOR") else text
        )

    def path(self, name: str) -> str:
        if not self.root:
            return name
        path = os.path.normpath(os.path.join(self.root, name))
        if self.style == "msvc":
            return path  # Visual Studio resolves the others from its project's folder
        start = os.environ.get("GITHUB_WORKSPACE", ".") if self.style == "github" else "."
        try:
            return min(os.path.relpath(path, os.path.realpath(start)), path, key=len).replace(os.sep, "/")
        except ValueError:  # on another drive
            return path

    def format(self, message: Message) -> str:
        lines = [self._head(message), *([message.detail] if message.detail else [])]
        for note in message.notes:
            lines.append(
                self.format(note) if self.style != "github" else Printer("gcc", self.root).format(note)
            )
        if message.remedy:
            lines.append(f"  {self.paint('help:', 'help')} {message.remedy}")
        if message.step and (message.count > 1 or not message.message.startswith(message.step)):
            lines.append(self.paint(f"  in {_steps_of(message)}", "faint"))
        return self._annotation(message, lines) if self.style == "github" else "\n".join(lines)

    def recall(self, message: Message) -> str:
        """Refer to a message that is on the screen already, in a form that no editor counts again."""
        first_line = message.message.partition("\n")[0]
        steps = self.paint(f"\n  in {_steps_of(message)}", "faint") if message.step else ""
        return f"see above, at {self._place(message)}: {first_line}{steps}"

    def _head(self, message: Message) -> str:
        if self.style == "github":
            return message.message
        severity = self.paint(f"{message.severity}:", message.severity)
        return f"{self._place(message)}: {severity} {message.message}"

    def _place(self, message: Message) -> str:
        place = self.path(message.file) if message.file else "dxbuild"
        numbers = [str(number) for number in (message.line, message.column) if message.file and number]
        if numbers:
            place += f"({','.join(numbers)})" if self.style == "msvc" else f":{':'.join(numbers)}"
        return place

    def _annotation(self, message: Message, lines: list[str]) -> str:
        fields = {
            "file": message.file and self.path(message.file),
            "line": message.line,
            "col": message.column,
        }
        named = ",".join(f"{key}={_escaped(str(value), ':,')}" for key, value in fields.items() if value)
        kind = "notice" if message.severity == "note" else message.severity
        return f"::{kind} {named}::{_escaped(chr(10).join(lines))}"


def _steps_of(message: Message) -> str:
    others = f" and {plural(message.count - 1, 'other variant')}" if message.count > 1 else ""
    return f"{message.step}{others}"


def _escaped(text: str, more: str = "") -> str:
    return text.translate({ord(character): f"%{ord(character):02X}" for character in "%\r\n" + more})


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def table(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
