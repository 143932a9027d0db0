"""What a name means at one place in a library, where that depends on the lines before it."""

import functools
from collections.abc import Hashable

from dxbuild.hlsl import Kind, tokens_of
from dxbuild.link.source.text.unit import Item, Unit

Scope = tuple[str, ...]


def using_key(using: Item) -> Hashable:
    return using.declaration.scope, using.declaration.digest


def usings_before(item: Item) -> list[Item]:
    return [using for using in item.unit.usings if using.position < item.position]


def scopes_of(unit: Unit, name: str) -> set[Scope]:
    return {_named(each.declaration.scope) for each in unit.named[name]}


def doubtful_names(item: Item) -> list[str]:
    """Return the names that it uses and that several namespaces declare. `using` decides what they mean."""
    return [name for name in item.mentions if len(scopes_of(item.unit, name)) > 1]


def visible_scopes(item: Item, name: str) -> set[Scope]:
    """Return the namespaces in which a bare `name` in `item` may be found."""
    own = _named(item.declaration.scope)
    declared = {
        _named(each.declaration.scope) for each in item.unit.named[name] if each.position <= item.position
    }
    visible = {own[:depth] for depth in range(len(own) + 1)}
    usings = usings_before(item)
    for _ in usings:  # one may open a namespace that holds another
        for using in usings:
            if _named(using.declaration.scope) in visible and (path := _opened(using, name)):
                known = declared | {_named(each.declaration.scope) for each in usings}
                visible |= {scope for scope in known if scope[-len(path) :] == path}
    return visible & declared


@functools.lru_cache(maxsize=1 << 14)
def early_users(unit: Unit, name: str) -> tuple[tuple[int, bytes], ...]:
    """Return what uses `name` before all its overloads are declared, each with how many it sees."""
    firsts: dict[Hashable, int] = {}
    for item in unit.named[name]:
        if item.is_function:
            head = item.head
            firsts.setdefault(
                (item.declaration.scope, head.overload, "template" in head.result), item.position
            )
    places = sorted(firsts.values())
    between = unit.items[places[0] : places[-1]] if places else []
    return tuple(
        (sum(place <= item.position for place in places), item.declaration.digest)
        for item in between
        if name in item.declaration.uses and name not in item.names and item.kind is not Kind.NAMESPACE
    )


def _opened(using: Item, name: str) -> Scope:
    """Return the namespace that `using` opens for `name`, as it is written."""
    _, *path = (token for token in tokens_of(using.declaration.text) if token not in ("::", ";"))
    if path[:1] == ["namespace"]:
        return tuple(path[1:])
    return tuple(path[:-1]) if path[-1:] == [name] else ()


def _named(scope: Scope) -> Scope:
    """An unnamed namespace hides nothing."""
    return tuple(filter(None, scope))
