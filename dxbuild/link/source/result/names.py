"""Give renamed declarations their true names again, in messages and in reflection."""

import re

from msgspec.structs import replace

from dxbuild.diagnostics import Diagnostic
from dxbuild.hlsl import Kind
from dxbuild.link.mends.module_text import Assembly
from dxbuild.link.source.identity import Identity

MAIN_FILE = "(linked).hlsl"  # the name of the merged source

_NAME = r'[%!@]"[^"]*"|%[-\w$.]+'
_STRUCT = re.compile(r'%"?(?:hostlayout\.)?(?:struct|class)\.')


class TrueNames:
    """The name in its source of each thing that one link has renamed, by its new name."""

    def __init__(self, identity: Identity) -> None:
        self.all: dict[str, str] = {}
        self.in_reflection: dict[str, str] = {}
        for source, names in identity.new_names.items():
            for old, new in names.items():
                if not new.startswith(f"{old}__"):
                    continue  # an export map gave it that name
                self.all[new] = old
                if any(item.is_uniform or item.kind is Kind.STRUCT for item in source.unit.named[old]):
                    self.in_reflection[new] = old

    def shown(self, text: str) -> str:
        return _replaced(text, self.all)

    def in_message(self, found: Diagnostic) -> Diagnostic:
        if found.file == MAIN_FILE:
            found = replace(found, file=None, line=None, column=None)
        return replace(
            found, message=self.shown(found.message), notes=tuple(map(self.in_message, found.notes))
        )

    def restore(self, assembly: Assembly) -> None:
        """Two structs cannot have one name, so one is numbered, as the linker would."""
        numbers: dict[str, int] = {}

        def restored(token: re.Match[str]) -> str:
            text = _replaced(token[0], self.in_reflection) if "__" in token[0] else token[0]
            if text == token[0] or not text.startswith("%"):
                return text
            if not _STRUCT.match(text):
                return token[0]
            number = numbers.setdefault(token[0], 1000 + len(numbers))
            return f'{text[:-1]}.{number}"' if text.endswith('"') else f"{text}.{number}"

        assembly.replace(_NAME, restored, "any name")


def _replaced(text: str, names: dict[str, str]) -> str:
    for new in sorted(names, key=len, reverse=True):
        text = text.replace(new, names[new])
    return text
