"""Say how two containers differ, in the terms that `inspect` uses."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from dxbuild.container.envelope import Container
from dxbuild.container.inspection.describe import describe
from dxbuild.container.root_check import register_text
from dxbuild.container.typed import KINDS

_UNSPOKEN_KEYS = ("layout", "members", "hlsl")  # these add nothing to the place of a difference


class Difference(NamedTuple):
    """`old` is None for what was added, and `new` for what was removed."""

    where: str
    old: Any
    new: Any


def diff(old: bytes, new: bytes) -> list[Difference]:
    """The list is empty only if the bytes are the same."""
    if old == new:
        return []
    before, after = describe(old), describe(new)
    if before.get("missing") != after.get("missing"):
        for described in (before, after):
            _keep_what_survives_stripping(described)
    both_have_roots = "root_signature" in before and "root_signature" in after
    for described in (before, after):
        del described["parts"], described["size"]
        described.pop("complete", None)
        if both_have_roots:
            root = described["root_signature"]
            root["hlsl"] = {f"element {at}": line for at, line in enumerate(root["hlsl"].split(",\n"))}
    found = [*_parts(Container.parse(old), Container.parse(new)), *compare(before, after)]
    return found or [
        Difference("the bytes outside the parts", f"{len(old)} bytes", f"{len(new)} other bytes")
    ]


def _keep_what_survives_stripping(described: dict[str, Any]) -> None:
    for binding in described.get("bindings", ()):
        binding["name"] = None
        binding["layout"] = binding["layout"] and {"size": binding["layout"]["size"]}


def _parts(old: Container, new: Container) -> Iterator[Difference]:
    before, after = (_numbered([(part.name, part) for part in each.parts]) for each in (old, new))
    old_order = [label for label in before if label in after]
    new_order = [label for label in after if label in before]
    if old_order != new_order:
        yield Difference("the order of parts", " ".join(old_order), " ".join(new_order))
    if old.version != new.version:
        yield Difference(
            "the container's version", *(f"{each.version[0]}.{each.version[1]}" for each in (old, new))
        )
    for label in before | after:
        one, other = before.get(label), after.get(label)
        if one != other:
            name = label[:4]
            where = f"part {label}" + (f" ({KINDS[name].title})" if name in KINDS else "")
            unit = "other bytes" if one and other and len(one.data) == len(other.data) else "bytes"
            yield Difference(where, one and f"{len(one.data)} bytes", other and f"{len(other.data)} {unit}")


def compare(old: Any, new: Any, where: str = "") -> Iterator[Difference]:
    """Compare plain values. Items of lists are matched by name, so that an insertion is one difference."""
    if old == new:
        return
    are_lists = isinstance(old, list | tuple) and isinstance(new, list | tuple)
    if are_lists and any(isinstance(item, dict) for item in (*old, *new)):
        old, new = (_numbered([(_label(item), item) for item in items]) for items in (old, new))
    if not (isinstance(old, dict) and isinstance(new, dict)):
        yield Difference(where, old, new)
        return
    for key in old | new:
        inner = where
        if key not in _UNSPOKEN_KEYS:
            inner = f"{where} > {key}" if where else str(key)
        one, other = old.get(key), new.get(key)
        if isinstance(one or other, list):
            one, other = one or [], other or []
        yield from compare(one, other, inner)


def _numbered(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    seen: Counter[str] = Counter()
    numbered = {}
    for label, item in pairs:
        seen[label] += 1
        numbered[label if seen[label] == 1 else f"{label} #{seen[label]}"] = item
    return numbered


def _label(item: dict[str, Any]) -> str:
    if item.get("semantic"):
        return f"{item['semantic']}{item['index']}"
    if "register_class" in item and not item["name"]:
        return register_text(item["register_class"], item["space"] or 0, item["register"] or 0)
    return str(item.get("name") or item.get("output") or item.get("kind"))
