"""Find the unreached code that may instantiate a template which reached code has too.

An instantiation is made once, where it is first needed, and also for code that nothing calls. So such code
decides the order of instantiated functions, which types are complete, and which specialisation is taken.
"""

import re
from collections.abc import Container, Sequence
from functools import lru_cache

from dxbuild.hlsl.declarations import Declaration, Kind
from dxbuild.hlsl.pieces import Piece, Pieces
from dxbuild.hlsl.tokens import words_in

_AFTER_ANGLE = re.compile(r"<[^;{}]*+")  # has all template arguments, and more


def instantiating(passages: Sequence[Pieces], unreached: Container[Declaration]) -> set[Declaration]:
    """Return those of `unreached` that name a template, or anything through which they could get at one."""
    templates = [piece for pieces in passages for piece in pieces.templates]
    reached = [piece.declaration for piece in templates if piece.declaration not in unreached]
    if not reached:
        return set()
    has_types = any(found.kind is not Kind.FUNCTION for found in reached)
    arguments = _built_in_arguments(passages, unreached) if has_types else set()
    # Code can use an operator, what is not understood, or a `matrix<float, 3, 2>` without naming it.
    if "matrix" in arguments or any(found.names in ((), ("operator",)) for found in reached):
        every = (piece.declaration for pieces in passages for piece in pieces.all)
        return {found for found in every if found in unreached}
    users, names = _users(passages, arguments.union(*(found.names for found in reached)))
    # A template may use what is declared after it. If one does, all templates count.
    if any(piece not in users and _names_any(piece, names) for piece in templates):
        users, _ = _users(passages, arguments.union(*(piece.declaration.names for piece in templates)))
    return {piece.declaration for piece in users if piece.declaration in unreached}


def _users(passages: Sequence[Pieces], first_names: set[str]) -> tuple[set[Piece], set[str]]:
    """Return the pieces that have one of the names, and the names. An interface with one adds its own."""
    users, names = set[Piece](), set(first_names)
    for pieces in passages:
        if names.isdisjoint(pieces.words):
            continue
        for piece in pieces.outer:
            if not _names_any(piece, names):
                continue
            if names.isdisjoint(piece.interface.words):
                users.update(each for each in piece.methods or [piece] if _names_any(each, names))
            else:
                names.update(piece.declaration.names)
                users.update((piece, *piece.methods))
    return users, names


def _names_any(piece: Piece, names: set[str]) -> bool:
    return not names.isdisjoint(piece.declaration.uses)


def _built_in_arguments(passages: Sequence[Pieces], unreached: Container[Declaration]) -> set[str]:
    """In `Handle<Texture2D>`, the texture's type is incomplete unless some other code uses it."""
    words: set[str] = set()
    for pieces in passages:
        words.update(
            *(_possible_arguments(piece) for piece in pieces.all if piece.declaration not in unreached)
        )
    return words.difference(*(piece.declaration.names for pieces in passages for piece in pieces.outer))


@lru_cache(maxsize=1 << 14)
def _possible_arguments(piece: Piece) -> list[str]:
    """Return the words of `piece` that could be a built-in class among a template's arguments."""
    text = " ".join(text for _, _, text in piece.stretches())
    if piece.declaration.kind is not Kind.TYPE:
        text = " ".join(_AFTER_ANGLE.findall(text))
    return [word for word in set(words_in(text)) if word[0].isupper() or word in ("matrix", "sampler")]
