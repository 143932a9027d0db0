"""Write a draft as a short manifest."""

import json
import posixpath
import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

from dxbuild.importers.draft import Draft, Item, unique
from dxbuild.importers.files import Tree
from dxbuild.importers.layers import share_out

_ORDER = "source ignore define profile entry include defines permutations flags"
_WIDTH = 100
_FEWEST_TO_SHARE = 3


def manifest_text(draft: Draft, tree: Tree) -> str:
    groups, taken = _groups(draft.items), set[str]()
    layers = share_out([items[0].settings for items in groups], draft.configs)
    blocks = [f"# {' '.join(draft.title.split())}\n"]
    blocks += [_table(["project"], {"out": draft.out})] if draft.out else []
    blocks += [_table(["defaults"], layers.defaults)] if layers.defaults else []
    for config, settings in layers.configs.items():
        if settings or config not in ("release", "debug"):
            blocks.append(_table(["config", config], settings))
    with_headers = []
    for items, (own, by_config) in zip(groups, layers.tables, strict=True):
        first = items[0]
        name = unique(first.group or first.name if len(items) > 1 else first.name, taken)
        keys = _sources([item.source for item in items], tree) | own | first.keys
        keys |= {"configs": list(first.settings)} if len(first.settings) < len(draft.configs) else {}
        blocks.append(_table([first.kind, name], keys))
        blocks += [_table([first.kind, name, "config", config], own) for config, own in by_config.items()]
        with_headers += [name] if first.header else []
    if with_headers:
        chosen = {"targets": with_headers} if len(with_headers) < len(groups) else {}
        blocks.append(_table(["plugin", "header"], draft.header | chosen))
    return "\n".join(blocks)


def _groups(items: list[Item]) -> list[list[Item]]:
    """Gather items that differ only in their source. Within a table, file names must differ."""
    alike: dict[object, list[Item]] = {}
    seen: Counter[tuple[str, str]] = Counter()
    for index, item in enumerate(items):
        key = repr((item.group, item.kind, item.settings, item.keys, item.header))
        seen[twin := (key, _stem(item.source).casefold())] += 1
        alike.setdefault((key, seen[twin]) if item.group else index, []).append(item)
    return [
        group
        for found in alike.values()
        for group in ([found] if len(found) >= _FEWEST_TO_SHARE else [[item] for item in found])
    ]


def _stem(source: str) -> str:
    return posixpath.splitext(posixpath.basename(source))[0]


def _sources(sources: list[str], tree: Tree) -> dict[str, Any]:
    """Name the files with globs such as *PS.hlsl, where that is clearly shorter than a list."""
    wanted, left = set(sources), set(sources)
    candidates = Counter(
        posixpath.join(posixpath.dirname(source), f"*{ending}{posixpath.splitext(source)[1]}")
        for source in sources
        for ending in ("", *re.findall(r"(?:_[a-z]+|[A-Z][a-z]+|[A-Z]{2})$", _stem(source)))
    )
    globs, ignored = [], set[str]()
    matches = {glob: set(tree.glob(glob)) for glob, count in candidates.items() if count >= _FEWEST_TO_SHARE}

    def saving(glob: str) -> int:
        return len(matches[glob] & left) - 4 * len(matches[glob] - wanted - ignored)

    while matches and saving(best := max(matches, key=saving)) >= _FEWEST_TO_SHARE:
        globs.append(best)
        left, ignored = left - matches[best], ignored | (matches[best] - wanted)
    named = [*globs, *(source for source in sources if source in left)]
    return {"source": named[0] if len(named) == 1 else named} | (
        {"ignore": sorted(ignored)} if ignored else {}
    )


def _table(path: list[str], keys: Mapping[str, Any]) -> str:
    order = {key: index for index, key in enumerate(_ORDER.split())}
    lines = [f"[{'.'.join(map(_key, path))}]"]
    for key in sorted(keys, key=lambda key: order.get(key, len(order))):
        line = f"{key} = {_value(keys[key])}"
        if len(line) > _WIDTH and isinstance(keys[key], list):
            line = "\n".join([f"{key} = [", *(f"    {_value(item)}," for item in keys[key]), "]"])
        lines.append(line)
    return "\n".join([*lines, ""])


def _key(key: str) -> str:
    return key if re.fullmatch(r"[\w-]+", key, re.A) else _value(key)


def _value(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{_key(key)} = {_value(inner)}' for key, inner in value.items())} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
