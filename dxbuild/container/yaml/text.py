"""YAML text to plain lists, mappings and strings, and back.

Works on the parser's events. Every scalar is read as a string, since a semantic may be called `NO` or `1e3`,
and a dump's megabytes of numbers pass many times faster than through PyYAML's constructors.
"""

from collections.abc import Iterator
from typing import Any

import yaml

from dxbuild.container.parts.fields import Hex
from dxbuild.errors import ContainerError

MAX_DEPTH = 32
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_DUMPER = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
_RESOLVER = yaml.resolver.Resolver()
_BYTES_PER_LINE = 48
_REMEDY = "compare with a fresh `dxbuild container dump`"


class Keys(dict[str, Any]):
    """A mapping that knows the line of each key."""

    def __init__(self) -> None:
        super().__init__()
        self.lines: dict[str, int] = {}


def read_documents(text: str | bytes) -> list[Any]:
    documents: list[Any] = []
    stack: list[Any] = [documents]
    key: str | None = None
    try:
        events: Iterator[Any] = yaml.parse(text, _LOADER)
        for event in events:
            kind, parent = type(event), stack[-1]
            if kind is yaml.ScalarEvent:
                value = event.value
            elif kind in (yaml.MappingStartEvent, yaml.SequenceStartEvent):
                value = Keys() if kind is yaml.MappingStartEvent else []
                stack.append(value)
                if len(stack) > MAX_DEPTH:
                    raise _refusal(f"lists and mappings nest over {MAX_DEPTH} deep", event)
            elif kind is yaml.AliasEvent:
                raise _refusal("a dump cannot use YAML aliases, which yaml2obj also refuses", event)
            else:
                if kind in (yaml.MappingEndEvent, yaml.SequenceEndEvent):
                    stack.pop()
                continue
            if type(parent) is list:
                parent.append(value)
            elif key is not None:
                parent[key], key = value, None
            elif not isinstance(value, str) or value in parent:
                raise _refusal(
                    f"the key {value[:80]!a} is given twice" if value else "a key must be a name", event
                )
            else:
                key, parent.lines[value] = value, event.start_mark.line + 1
    except yaml.MarkedYAMLError as error:
        line, column = (mark.line + 1, mark.column + 1) if (mark := error.problem_mark) else (None, None)
        raise ContainerError(
            f"not valid YAML: {error.problem}", remedy=_REMEDY, line=line, column=column
        ) from None
    except (yaml.YAMLError, UnicodeError) as error:
        raise ContainerError(
            f"not YAML text: {str(error).splitlines()[0]}", remedy="save it as UTF-8"
        ) from None
    return [document for document in documents if document != ""]


def _refusal(problem: str, event: Any) -> ContainerError:
    return ContainerError(problem, remedy=_REMEDY, line=event.start_mark.line + 1)


def write_document(value: Any, *, tag: str | None = None, bytes_as_lists: bool = False) -> str:
    events = _events(value, bytes_as_lists, tag)
    start = yaml.StreamStartEvent(), yaml.DocumentStartEvent(explicit=True)
    end = yaml.DocumentEndEvent(explicit=True), yaml.StreamEndEvent()
    return str(
        yaml.emit((event for part in (start, events, end) for event in part), Dumper=_DUMPER, width=100)
    )


def _scalar(text: str, style: str | None = None) -> yaml.ScalarEvent:
    return yaml.ScalarEvent(None, None, (True, True), text, style=style)


_BYTES = [_scalar(f"0x{byte:X}") for byte in range(256)]


def _events(value: Any, bytes_as_lists: bool, tag: str | None = None) -> Iterator[yaml.Event]:
    if isinstance(value, dict):
        yield yaml.MappingStartEvent(None, tag, tag is None, flow_style=False)
        for pair in value.items():
            for item in pair:
                yield from _events(item, bytes_as_lists)
        yield yaml.MappingEndEvent()
    elif isinstance(value, list):
        yield yaml.SequenceStartEvent(
            None, None, True, flow_style=all(isinstance(item, int | str) for item in value)
        )
        for item in value:
            yield from _events(item, bytes_as_lists)
        yield yaml.SequenceEndEvent()
    elif isinstance(value, bytes) and bytes_as_lists:
        yield yaml.SequenceStartEvent(None, None, True, flow_style=True)
        yield from map(_BYTES.__getitem__, value)
        yield yaml.SequenceEndEvent()
    elif isinstance(value, bytes):
        long = len(value) > _BYTES_PER_LINE
        yield _scalar(value.hex("\n", -_BYTES_PER_LINE) + "\n" * long, "|" if long else "'")
    elif isinstance(value, str):
        plain = _RESOLVER.resolve(yaml.ScalarNode, value, (True, False)).endswith(":str")  # type: ignore[no-untyped-call]
        yield _scalar(str(value), None if plain else '"')
    else:
        yield _scalar(f"0x{value:X}" if isinstance(value, Hex) else str(value).lower())
