"""Write the merged source: each thing once, in the libraries' order, under its own file and line."""

import itertools
import re
from collections.abc import Hashable, Iterator

from msgspec.structs import replace

from dxbuild.errors import DxbuildError
from dxbuild.hlsl import Declaration, Kind, render, tokens_of
from dxbuild.hlsl.tokens import is_word, placed_tokens, write_mark
from dxbuild.link.source.identity import Identity
from dxbuild.link.source.linkage import Export, Source
from dxbuild.link.source.text.heads import head_of
from dxbuild.link.source.text.lookup import doubtful_names, using_key, usings_before, visible_scopes
from dxbuild.link.source.text.unit import MATRIX, PACK_MATRIX, Item
from dxbuild.link.source.text.words import renamed

_MATRIX_ARGUMENT = re.compile(rf"(?:Buffer|Load|Store) < (?:{MATRIX.pattern}) ")


def write(identity: Identity, packing: str) -> bytes:
    """`packing` is the order of matrices by the flags of the compile."""
    return render(_Writer(identity, packing).declarations())


class _Writer:
    """Goes through the libraries once, and keeps track of what it has written."""

    def __init__(self, identity: Identity, packing: str) -> None:
        self._identity, self._selection = identity, identity.selection
        self._by_flags = self._packing = packing
        self._taken = {identity.key(source, item) for source, item in identity.selection.taken()}
        self._written: set[Hashable] = set()
        self._usings: set[Hashable] = set()  # those that are written, and so hold for all later libraries
        self._brought_in: dict[Hashable, Hashable] = {}  # the first `using N::name;` of each name
        self._apart: set[Item] = set()  # methods that are defined after their struct

    def declarations(self) -> Iterator[Declaration]:
        for source in self._identity.sources:
            yield _pragma("dxc diagnostic push")
            for item in source.unit.items:
                yield from self._item(source, item)
            yield _pragma("dxc diagnostic pop")
        yield from self._forwarders()

    def _item(self, source: Source, item: Item) -> Iterator[Declaration]:
        declaration = item.declaration
        if item.kind in (Kind.PRAGMA, Kind.NAMESPACE):
            if not PACK_MATRIX.match(declaration.text.lstrip()):
                yield declaration
            return
        if not self._is_kept(source, item):
            return
        key = self._identity.key(source, item)
        if item in source.unit.usings:
            self._usings.add(using_key(item))
            if self._would_clash(source, item):
                return
        if key not in self._written:
            self._written.add(key)
            yield from self._pack(source, item)
            yield replace(declaration, text=self._text(source, item), members=())
            if declaration.has_pragma:
                self._packing = [self._packing, *PACK_MATRIX.findall(declaration.text)][-1]
        for method in self._methods(source, item):
            if method in self._apart and method.declaration.has_body:
                yield from self._pack(source, method)
                yield replace(method.declaration, text=self._defined_apart(source, method))

    def _is_kept(self, source: Source, item: Item) -> bool:
        if item in source.reached.items:
            return True
        # A thing that only a later library uses stays where it is first declared, as in one compile.
        name = item.names[0]
        if not self._identity.keeps(source, name):
            return False
        return (
            not self._identity.is_shared_by_name(source, name)
            or self._identity.key(source, item) in self._taken
        )

    def _pack(self, source: Source, item: Item) -> Iterator[Declaration]:
        """The pragma does what -Zpr does, except to a template's argument."""
        text = item.declaration.text
        if source.unit.packing != self._by_flags and _MATRIX_ARGUMENT.search(" ".join(tokens_of(text))):
            raise DxbuildError(
                f"{source} has a buffer of bare matrices, and only some libraries have -Zpr",
                remedy="give that flag to all or to none, or put the matrix in a struct",
                file=item.file,
                line=item.declaration.line,
            )
        if item.packing != self._packing:
            self._packing = item.packing
            yield _pragma(f"pack_matrix({item.packing})")

    def _text(self, source: Source, item: Item) -> str:
        if item.kind is Kind.STRUCT and item.declaration.members:
            return self._struct(source, item)
        text = self._renamed(source, item, item.declaration.text)
        if item.is_function and self._is_exported_as_it_is(source, item):
            is_marked = "export" in item.declaration.specifiers or not item.declaration.has_body
            return text if is_marked or item.is_entry else _exported(text)
        return _without(text, "export") if "export" in item.declaration.specifiers else text

    def _is_exported_as_it_is(self, source: Source, item: Item) -> bool:
        name = item.names[0]
        is_linked = source in self._selection.linked.get(name, ())
        return self._selection.is_library and is_linked and name in self._identity.plain

    def _renamed(self, source: Source, item: Item, text: str, *, is_member: bool = False) -> str:
        names = self._identity.new_names[source]
        qualified = self._qualified(source, item)
        if item.declaration.uses.isdisjoint(names) and not qualified:
            return text
        words = item.free_words(text, is_member=is_member)
        return renamed(text, words, names, qualified)

    def _qualified(self, source: Source, item: Item) -> dict[str, str]:
        """Return in full each name whose meaning another library's `using` could change."""
        if self._usings <= set(map(using_key, usings_before(item))) or item in source.unit.usings:
            return {}
        found = {}
        for name in doubtful_names(item):
            bare = [word for word in item.words if word.text == name and not word.qualifier]
            if not bare:
                continue
            scopes = visible_scopes(item, name)
            if len(scopes) != 1 or "using" in item.used or _declares(item.declaration.text, name):
                raise DxbuildError(
                    f"another library's `using` could change what '{name}' means in {source}",
                    remedy=f"write the namespace before '{name}' here",
                    file=item.file,
                    line=item.declaration.line,
                )
            found[name] = "::".join(("", *scopes.pop(), self._identity.new_names[source].get(name, name)))
        return found

    def _would_clash(self, source: Source, using: Item) -> bool:
        """Say whether `using N::name;` has to be left out, as another library has `using M::name;`."""
        tokens = tokens_of(using.declaration.text)
        if tokens[1] == "namespace" or len(tokens) < 3:
            return False
        name = using.declaration.scope, self._identity.new_names[source].get(tokens[-2], tokens[-2])
        return self._brought_in.setdefault(name, using_key(using)) != using_key(using)

    def _struct(self, source: Source, item: Item) -> str:
        """It has the methods that any library calls. One that is not this library's is only declared."""
        declaration, things = item.declaration, self._identity.things
        kept = [each for each in self._methods(source, item) if self._identity.keeps(source, each.names[0])]
        wanted = {*item.fields, *(each.declaration for each in kept)}
        members = [each for each in declaration.members if each in wanted]
        pieces = [_placed(each, self._renamed(source, item, each.text, is_member=True)) for each in members]
        present = {things[source][each.names[0]]: source for each in kept}
        for other, method in self._selection.taken():
            is_its_method = method.is_member and things[other][method.owner] == things[source][item.names[0]]
            if not is_its_method or method.declaration.scope != declaration.scope:
                continue
            if present.setdefault(things[other][method.names[0]], other) is other and other is not source:
                self._apart.add(method)
                head = self._renamed(other, method, method.declaration.head, is_member=True)
                pieces.append(_placed(method.declaration, f"{head};"))
        opening = self._renamed(source, item, declaration.opening + "}").removesuffix("}")
        return "\n".join([opening, *pieces, declaration.closing])

    def _methods(self, source: Source, struct: Item) -> list[Item]:
        if struct.kind is not Kind.STRUCT:
            return []
        names = dict.fromkeys(
            f"{struct.names[0]}.{each.names[0]}" for each in struct.declaration.members if each.names
        )
        methods = (method for name in names for method in source.unit.named.get(name, ()))
        return [each for each in methods if each.is_member and each.position == struct.position]

    def _defined_apart(self, source: Source, method: Item) -> str:
        text = self._renamed(source, method, method.declaration.text, is_member=True)
        body = text[next(start for token, start in placed_tokens(text) if token == "{") :]
        head = head_of(self._renamed(source, method, method.declaration.head, is_member=True))
        owner = self._identity.new_names[source].get(method.owner, method.owner)
        constant = " const" * method.declaration.head.endswith(" const")
        lines_before = "\n" * text[: -len(body)].count("\n")
        return f"{head.written(f'{owner}::{head.name}')}{constant}{lines_before} {body}"

    def _forwarders(self) -> Iterator[Declaration]:
        """They come last, so that they are among no library's overloads."""
        new_names = self._identity.new_names
        for (caller, name), providers in self._selection.calls.items():
            if name not in self._identity.plain:
                for export in providers:
                    yield self._forwarder(export, new_names[caller].get(name, name))
        if not self._selection.is_library:
            return
        named: set[Item] = set()
        for export in self._selection.roots:
            source, item = export.source, export.item
            if item.is_entry and item in named:  # under a second name
                names = new_names[source] | {item.names[0]: export.name}
                yield replace(item.declaration, text=renamed(item.declaration.text, item.words, names, {}))
            elif not item.is_entry and not self._is_exported_as_it_is(source, item):
                forwarder = self._forwarder(export, export.name)
                yield replace(forwarder, text=_exported(forwarder.text))
            named.add(item)

    def _forwarder(self, export: Export, name: str) -> Declaration:
        head = head_of(self._renamed(export.source, export.item, export.item.declaration.head))
        scope = (*export.item.declaration.scope, *filter(None, [head.owner]))
        return replace(export.item.declaration, text=head.forwarder(name), scope=scope)


def _declares(text: str, name: str) -> bool:
    """Say whether `text` may have a local variable of that name: a type stands before it."""
    pairs = itertools.pairwise(tokens_of(text))
    before = (first for first, second in pairs if second == name and first not in ("return", "else", "case"))
    return any(first == ">" or is_word(first) for first in before)


def _pragma(text: str) -> Declaration:
    return Declaration(kind=Kind.PRAGMA, text=f"#pragma {text}")


def _placed(declaration: Declaration, text: str) -> str:
    return f"{write_mark(declaration.file, declaration.line)}\n{text}"


def _without(text: str, word: str) -> str:
    start = next(start for token, start in placed_tokens(text) if token == word)
    return text[:start] + " " * len(word) + text[start + len(word) :]


def _exported(text: str) -> str:
    """Put `export` after a function's attributes."""
    depth = 0
    for token, start in placed_tokens(text):
        if not depth and token != "[":
            return f"{text[:start]}export {text[start:]}"
        depth += (token == "[") - (token == "]")
    return text
