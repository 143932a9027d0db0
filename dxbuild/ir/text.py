"""Names and strings as LLVM's assembly text spells them."""

import re

GLOBAL = r'@("[^"]*"|[-\w$.]+)'
_ESCAPE = re.compile(rb"\\([0-9A-Fa-f]{2}|\\)")
_ITEM = re.compile(r'(?:"[^"]*"|[^,"])+')


def split(text: str) -> list[str]:
    """Split a list of operands or types at its commas."""
    return [item.strip() for item in _ITEM.findall(text)]


def unescape(text: str) -> bytes:
    return _ESCAPE.sub(lambda m: b"\\" if m[1] == b"\\" else bytes([int(m[1], 16)]), text.encode())


def escape(data: bytes) -> str:
    return "".join(f"\\{byte:02X}" for byte in data)


def name_of(token: str) -> str:
    """Return the name that follows an `@` or a `%`, quoted or not."""
    return unescape(token[1:-1]).decode(errors="replace") if token.startswith('"') else token
