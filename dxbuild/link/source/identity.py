"""Decide which declarations of different libraries are one thing, and give each thing a name of its own.

Two are one if they have the same text, and all that they refer to is one too, by the same `using` lines
and among the same overloads. A variable that can change
must also come from the same header. A function that is linked is one by its name.
"""

import re
from collections.abc import Hashable, Iterator, Mapping
from functools import cached_property

from dxbuild.hlsl import Kind
from dxbuild.link.source.linkage import Source
from dxbuild.link.source.selection import Selection
from dxbuild.link.source.text.lookup import doubtful_names, early_users, using_key, usings_before
from dxbuild.link.source.text.unit import MATRIX, Item
from dxbuild.link.source.text.words import is_intrinsic

Thing = int


class Identity:
    """`things` has a number for each name of each library. Equal numbers are one thing."""

    def __init__(self, selection: Selection, aliases: Mapping[str, str]) -> None:
        self.selection = selection
        self.sources = selection.sources
        self._aliases = aliases
        self._numbers: dict[Hashable, Thing] = {}
        self._taken = {name for source in self.sources for name in source.reached.names}
        self.plain = {name for name in selection.linked if selection.is_plain(name)}
        self._with_methods: set[str] = set()  # structs that differ in a method that two libraries call
        self.things = self._classify()
        self.torn_methods = set(
            self._torn_methods()
        )  # two libraries seem to call different versions of these
        while torn := {name.partition(".")[0] for name in self._torn_methods()} - self._with_methods:
            self._with_methods |= torn
            self.things = self._classify()
        self.kept = {self.things[source][name] for source in self.sources for name in source.reached.names}

    def keeps(self, source: Source, name: str) -> bool:
        return self.things[source].get(name) in self.kept

    def origin(self, source: Source, item: Item) -> Hashable:
        """Return the header that `item` comes from, or else its library."""
        return source if item.file == source.library.source else self._aliases.get(item.file, item.file)

    def key(self, source: Source, item: Item) -> Hashable:
        """Return what two declarations have in common if only one of them is to be compiled."""
        things = self.things[source]
        is_prototype = item.is_function and not item.declaration.has_body
        text = (item.declaration.scope, item.declaration.digest) if is_prototype else self._text(source, item)
        return text, tuple(things.get(name) for name in (*item.names, *item.mentions))

    def is_shared_by_name(self, source: Source, name: str) -> bool:
        """A linked function keeps its name. So does an overload of an intrinsic, whose calls look alike."""
        if source in self.selection.linked.get(name, ()):
            return name in self.plain
        return is_intrinsic(name) and all(item.is_function for item in source.unit.named[name])

    def _number(self, key: Hashable) -> Thing:
        return self._numbers.setdefault(key, len(self._numbers))

    def _text(self, source: Source, item: Item) -> Hashable:
        declaration = item.declaration
        origin = self.origin(source, item) if item.holds_state or item.initialiser_may_act else None
        usings = frozenset(map(using_key, usings_before(item))) if source.unit.usings else None
        usings = usings if usings and doubtful_names(item) else None
        if item.kind is Kind.STRUCT or item.is_uniform:
            return declaration.scope, item.lines, origin, usings
        packing = item.packing if any(map(MATRIX.fullmatch, declaration.uses)) else ""
        return declaration.scope, declaration.digest, packing, origin, usings

    def _classify(self) -> dict[Source, dict[str, Thing]]:
        """Start from each name's own text, and tell things apart by what they refer to until none parts."""
        things: dict[Source, dict[str, Thing]] = {source: {} for source in self.sources}
        references: list[tuple[dict[str, Thing], str, list[str]]] = []
        entries = {(export.source, export.item.names[0]) for export in self.selection.roots}
        for source, own in things.items():
            for name, items in source.unit.named.items():
                if name not in self._taken:
                    continue
                if self.is_shared_by_name(source, name):
                    own[name] = self._number(name)
                elif source in self.selection.linked.get(name, ()) or (source, name) in entries:
                    own[name] = self._number((name, source))
                else:
                    texts = tuple(self._text(source, item) for item in items)
                    own[name] = self._number((name, texts, early_users(source.unit, name)))
                    references.append((own, name, self._references(source, name)))
        count = 0
        while count < (count := len({thing for own in things.values() for thing in own.values()})):
            for own, name, others in references:
                own[name] = self._number((own[name], tuple(own.get(other) for other in others)))
        return things

    def _references(self, source: Source, name: str) -> list[str]:
        unit = source.unit
        found = [other for item in unit.named[name] for other in (*item.names, *item.mentions)]
        if name in self._with_methods:
            found += [method for each in unit.methods if (method := f"{name}.{each}") in unit.named]
        return found

    def _torn_methods(self) -> Iterator[str]:
        versions: dict[tuple[Thing, str], Thing] = {}
        for source, item in self.selection.taken():
            if item.is_member:
                things, name = self.things[source], item.names[0]
                if versions.setdefault((things[item.owner], name), things[name]) != things[name]:
                    yield name

    @cached_property
    def new_names(self) -> dict[Source, dict[str, str]]:
        """For each library, the names that have to change. The first thing to claim a name keeps it."""
        taken = {namespace for source in self.sources for namespace in source.unit.namespaces}
        for source in self.sources:
            taken.update(filter(is_intrinsic, source.reached.words - source.unit.named.keys()))
        names: dict[Thing, str] = {}
        for export in self.selection.roots:
            if export.item.is_entry or not self.selection.is_library:
                names.setdefault(self.things[export.source][export.item.names[0]], export.name)
            taken.add(export.name)
        claims = [(source, name) for source in self.sources for name in source.reached.names]
        for source, name in sorted(claims, key=lambda claim: self._rank(*claim)):
            thing = self.things[source][name]
            if thing not in names and name.replace("$", "_").isidentifier():
                is_linked = source in self.selection.linked.get(name, ())
                is_free = self.is_shared_by_name(source, name) or not (is_linked or name in taken)
                names[thing] = name if is_free else self._fresh_name(source, name, taken)
                taken.add(names[thing])
        return {
            source: {name: names[thing] for name, thing in things.items() if names.get(thing, name) != name}
            for source, things in self.things.items()
        }

    def _rank(self, source: Source, name: str) -> int:
        if self.is_shared_by_name(source, name):
            return 0
        items = source.unit.named[name]
        return 1 if any(item.is_uniform and item.kind is Kind.VARIABLE for item in items) else 2

    def _fresh_name(self, source: Source, name: str, taken: set[str]) -> str:
        fresh = f"{name}__{re.sub('[^A-Za-z0-9]', '_', source.library.name)}"
        while fresh in taken or any(fresh.encode() in each.library.text for each in self.sources):
            fresh += "_"
        return fresh
