"""Read YAML text as plain lists, mappings and strings.

Works on the parser's events. Every scalar is read as a string, since a semantic may be called `NO` or `1e3`,
and a dump's megabytes of numbers pass many times faster than through PyYAML's constructors.
"""

from collections.abc import Iterator
from typing import Any

import yaml

from dxbuild.errors import ContainerError

MAX_DEPTH = 32
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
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
