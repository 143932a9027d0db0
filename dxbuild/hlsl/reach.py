"""Find the functions, methods and structs that some names reach.

Names are followed, not overloads or scopes: a word keeps every declaration of that name. All other kinds of
declaration are always kept, with what they reach. An unused constant or resource can change a shader's bytes.
"""

from collections.abc import Iterable

from dxbuild.hlsl.declarations import Declaration, Kind
from dxbuild.hlsl.tokens import words_in


def unreached(declarations: Iterable[Declaration], roots: Iterable[str]) -> set[Declaration]:
    """Return the declarations and methods that neither `roots` nor anything that is always kept reaches."""
    return unreached_in([Index(declarations)], roots)


def can_be_dropped(declaration: Declaration) -> bool:
    if declaration.has_pragma:
        return False
    if declaration.kind is Kind.FUNCTION:
        return declaration.names != ("operator",)
    if declaration.kind is Kind.STRUCT:
        # A static member is a global variable.
        parts = declaration.members or [declaration]
        return not any("static" in part.uses and part.kind is not Kind.FUNCTION for part in parts)
    return False


class Index:
    """What `unreached_in` needs to know of some declarations. It serves every text that has them."""

    def __init__(self, declarations: Iterable[Declaration]) -> None:
        self.always_used: set[str] = set()
        self.droppable: set[Declaration] = set()
        self.by_name: dict[str, tuple[Declaration, ...]] = {}
        self.structs: dict[Declaration, Index] = {}  # the members of each struct that can be dropped
        named: dict[str, list[Declaration]] = {}
        for declaration in declarations:
            members = Index(declaration.members) if declaration.kind is Kind.STRUCT else None
            if members and declaration.members:
                members.always_used.update(words_in(declaration.head))
                self.droppable |= members.droppable
            else:
                members = None
            if can_be_dropped(declaration):
                self.droppable.add(declaration)
                named.setdefault(declaration.names[0], []).append(declaration)
                if members:
                    self.structs[declaration] = members
            elif members:
                self.always_used |= members.always_used
                for name, methods in members.by_name.items():
                    named.setdefault(name, []).extend(methods)
            else:
                self.always_used |= declaration.uses
        self.by_name = {name: tuple(same) for name, same in named.items()}


def unreached_in(indexes: Iterable[Index], roots: Iterable[str]) -> set[Declaration]:
    """As `unreached`, for a text whose parts have been indexed."""
    dropped: set[Declaration] = set()
    structs: dict[Declaration, Index] = {}
    used = set(roots)
    waiting: dict[str, list[Declaration]] = {}  # by a name that is not used so far
    reached: list[Declaration] = []

    def use(names: Iterable[str]) -> None:
        used.update(names)
        for name in waiting.keys() & names:
            reached.extend(waiting.pop(name))

    def offer(index: Index) -> None:
        use(index.always_used)
        for name, same in index.by_name.items():
            if name in used:
                reached.extend(same)
            elif name in waiting:
                waiting[name] += same
            else:
                waiting[name] = [*same]

    for index in indexes:
        dropped |= index.droppable
        structs |= index.structs
        offer(index)
    while reached:
        declaration = reached.pop()
        dropped.discard(declaration)
        if declaration in structs:
            offer(structs[declaration])
        else:
            use(declaration.uses)
    return dropped
