"""Write lists, mappings, numbers, strings and bytes as YAML text.

A dump is mostly lists of bytes. PyYAML's emitter, even in C, takes one Python object for each, which made
a dump several times slower than starting obj2yaml.
"""

import re
from collections.abc import Iterator
from typing import Any

from dxbuild.container.parts.fields import Hex

_ITEMS_PER_LINE = 16
_HEX_BYTES_PER_LINE = 48
_BYTES = [f"0x{byte:X}" for byte in range(256)]
# Any other text is quoted, so that no reader takes it for a number, a truth value or syntax.
_PLAIN_TEXT = re.compile(r"(?!(?i:y|n|yes|no|true|false|on|off|null)\Z)[A-Za-z_][A-Za-z0-9_]*")


def document(heading: dict[str, Any], parts: list[str], *, in_llvms_form: bool = False) -> str:
    """`parts` come from `item`. LLVM's form has its tag, and bytes as lists and not in hexadecimal."""
    start = "--- !dxcontainer" if in_llvms_form else "---"
    lines = [start, *_mapping(heading, "", in_llvms_form), "Parts:" if parts else "Parts: []", *parts]
    return "\n".join([*lines, "...\n"])


def item(part: dict[str, Any], *, in_llvms_form: bool = False) -> str:
    return "\n".join(_block_list([part], "", in_llvms_form))


def _quoted(text: str) -> str:
    return '"' + text.encode("unicode_escape").decode().replace('"', '\\"') + '"'


def _mapping(mapping: dict[str, Any], indent: str, bytes_as_lists: bool) -> Iterator[str]:
    for key, value in mapping.items():
        if isinstance(value, dict) and value:
            yield f"{indent}{key}:"
            yield from _mapping(value, indent + "  ", bytes_as_lists)
        elif _is_block_list(value):
            yield f"{indent}{key}:"
            yield from _block_list(value, indent, bytes_as_lists)
        else:
            yield f"{indent}{key}: {_inline(value, indent + '  ', bytes_as_lists)}"


def _is_block_list(value: Any) -> bool:
    return isinstance(value, list) and not all(isinstance(each, int | str) for each in value)


def _block_list(items: list[Any], indent: str, bytes_as_lists: bool) -> Iterator[str]:
    inner = indent + "  "
    for each in items:
        if isinstance(each, dict) and each:
            first, *rest = _mapping(each, inner, bytes_as_lists)
        elif _is_block_list(each):
            first, *rest = _block_list(each, inner, bytes_as_lists)
        else:
            first, rest = _inline(each, inner, bytes_as_lists), []
        yield f"{indent}- {first.removeprefix(inner)}"
        yield from rest


def _inline(value: Any, indent: str, bytes_as_lists: bool) -> str:
    """Return what follows a key or a dash. If it takes more lines, they begin with `indent`."""
    if isinstance(value, list):
        return _flow_list([_scalar(each) for each in value], indent)
    if not isinstance(value, bytes):
        return _scalar(value)
    if bytes_as_lists:
        return _flow_list([_BYTES[byte] for byte in value], indent)
    if len(value) <= _HEX_BYTES_PER_LINE:
        return f"'{value.hex()}'"
    return f"|\n{indent}" + value.hex("\n", -_HEX_BYTES_PER_LINE).replace("\n", "\n" + indent)


def _flow_list(items: list[str], indent: str) -> str:
    lines = [", ".join(items[at : at + _ITEMS_PER_LINE]) for at in range(0, len(items), _ITEMS_PER_LINE)]
    return "[" + f",\n{indent}".join(lines) + "]"


def _scalar(value: Any) -> str:
    if isinstance(value, str):
        return value if _PLAIN_TEXT.fullmatch(value) else _quoted(value)
    return f"0x{value:X}" if isinstance(value, Hex) else str(value).lower()
