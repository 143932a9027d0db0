"""Names and strings as LLVM's assembly text spells them."""

import re

GLOBAL = r'@("[^"]*"|[-\w$.]+)'
_REFERENCE = re.compile(rf'{GLOBAL}|"[^"]*"')  # other quoted names are stepped over: they hold `@` too
_ESCAPE = re.compile(rb"\\([0-9A-Fa-f]{2}|\\)")
_PIECE = re.compile(r'"[^"]*"|.', re.S)


def split(text: str) -> list[str]:
    """Split a list of operands or types at the commas that are in no brackets."""
    items, depth = [""], 0
    for piece in _PIECE.findall(text):
        depth += (piece in ("(", "[", "{", "<")) - (piece in (")", "]", "}", ">"))
        if piece == "," and not depth:
            items.append("")
        else:
            items[-1] += piece
    return [item.strip() for item in items if item.strip()]


def globals_in(text: str) -> list[str]:
    """Return the functions and variables that a constant's text names."""
    return [name_of(token) for token in _REFERENCE.findall(text) if token]


def unescape(text: str) -> bytes:
    return _ESCAPE.sub(lambda m: b"\\" if m[1] == b"\\" else bytes([int(m[1], 16)]), text.encode())


def escape(data: bytes) -> str:
    return "".join(f"\\{byte:02X}" for byte in data)


def name_of(token: str) -> str:
    """Return the name that follows an `@` or a `%`, quoted or not."""
    return unescape(token[1:-1]).decode(errors="replace") if token.startswith('"') else token
