"""One library's preprocessed source, indexed by name.

All that a library declares under one name, in any namespace, is kept, dropped or renamed together. A method
goes by `Struct.method`, and a cbuffer by `cbuffer Name`, since neither hides a global.
"""

import functools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from dxbuild.dxc.arguments import name_of
from dxbuild.hlsl import Declaration, Kind, split, tokens_of
from dxbuild.hlsl.tokens import unescaped
from dxbuild.link.source.text.heads import Head, compact, declarators, head_of
from dxbuild.link.source.text.words import Word, words_of

ROW_MAJOR, COLUMN_MAJOR = "row_major", "column_major"
PACK_MATRIX = re.compile(r"^#pragma\s+pack_matrix\s*\(\s*(\w+)\s*\)", re.M)
MATRIX = re.compile(r"[a-z][a-z0-9_]*[1-4]x[1-4]|matrix")
_RESOURCE = re.compile(
    r"(?:RW|RasterizerOrdered|Feedback|Append|Consume)?"
    r"(?:Texture(?:[123]D|Cube)(?:MS)?(?:Array)?|(?:Structured|ByteAddress|Constant|Texture)?Buffer)"
    r"|Sampler(?:Comparison)?State|sampler|RaytracingAccelerationStructure"
)
_SUBOBJECT = re.compile(
    r"StateObjectConfig|(?:Global|Local)RootSignature|SubobjectToExportsAssociation"
    r"|Raytracing(?:Shader|Pipeline)Config1?|(?:Triangle|ProceduralPrimitive)HitGroup"
)


@dataclass(eq=False)
class Item:
    """A declaration, or a method, in one library."""

    unit: "Unit"
    declaration: Declaration
    names: tuple[str, ...]
    position: int  # in the library; a method has its struct's
    packing: str  # of the matrices that it declares
    owner: str = ""  # the struct that it is a method of
    is_member: bool = False  # it stands inside that struct

    @property
    def kind(self) -> Kind:
        return self.declaration.kind

    @property
    def head(self) -> Head:
        return head_of(self.declaration.head)

    @property
    def file(self) -> str:
        return name_of(unescaped(self.declaration.file))

    @property
    def is_function(self) -> bool:
        return self.kind is Kind.FUNCTION and not self.owner and bool(self.names)

    @property
    def is_entry(self) -> bool:
        return self.is_function and self.declaration.has_body and "shader" in self.declaration.attributes

    @property
    def is_uniform(self) -> bool:
        """Whether the game sees it by name: a resource, a cbuffer, a loose global or a subobject."""
        return self.kind is Kind.BUFFER or (_is_uniform(self.declaration) and not self.owner)

    @property
    def is_subobject(self) -> bool:
        return self.is_uniform and any(map(_SUBOBJECT.fullmatch, self.declaration.specifiers))

    @cached_property
    def is_loose_global(self) -> bool:
        if self.kind is not Kind.VARIABLE or not self.is_uniform or self.is_subobject:
            return False
        types = list(self.declaration.specifiers)
        for name in types:  # it grows by what each typedef stands for
            for each in self.unit.named.get(name, ()):
                if each.kind is Kind.TYPE:
                    types += each.declaration.uses.difference(types)
        return not any(map(_RESOURCE.fullmatch, types))

    @cached_property
    def holds_state(self) -> bool:
        """Whether it is, or has in it, a variable that outlives a call and is not a constant."""
        declaration = self.declaration
        if self.kind is Kind.VARIABLE:
            return not self.is_uniform and "const" not in declaration.specifiers
        if self.kind is Kind.STRUCT and declaration.members:
            return any({"static", "const"} & each.specifiers == {"static"} for each in self.fields)
        if "static" not in declaration.uses or not declaration.has_body:
            return False
        tokens = tokens_of(declaration.text)
        body = range(tokens.index("{"), len(tokens))
        return any(tokens[at] == "static" and _is_variable(tokens, at) for at in body)

    @cached_property
    def initialiser_may_act(self) -> bool:
        """Whether it is a static whose initialiser calls a function or a method of a writable resource."""
        if self.kind is not Kind.VARIABLE or self.is_uniform:
            return False
        named = self.unit.named
        used = [each for name in self.declaration.uses & named.keys() for each in named[name]]
        types = {word for each in used if each.is_uniform for word in each.declaration.specifiers}
        writable = any(word.startswith(("RW", "RasterizerOrdered", "Append", "Consume")) for word in types)
        calls_method = "(" in self.declaration.text and not self.declaration.uses.isdisjoint(
            self.unit.methods
        )
        return writable or calls_method or any(each.is_function for each in used)

    @cached_property
    def fields(self) -> list[Declaration]:
        """The members that are not items of their own."""
        return [each for each in self.declaration.members if not _is_method(self.declaration, each)]

    @cached_property
    def words(self) -> list[Word]:
        """The words of its text that may name another declaration."""
        return self.free_words(self.declaration.text, is_member=self.is_member)

    def free_words(self, text: str, *, is_member: bool) -> list[Word]:
        """As `words`, for a piece of its text."""
        unit = self.unit
        own = self.owner or (self.names[0] if self.kind is Kind.STRUCT else "")
        hidden = unit.members_of(own) - unit.structs if own else frozenset()
        return [
            word
            for word in words_of(text, is_member=is_member).free
            if word.qualifier not in unit.record_names and (word.qualifier or word.text not in hidden)
        ]

    @cached_property
    def used(self) -> frozenset[str]:
        """All its words. A struct's leave out its methods'."""
        if self.kind is Kind.STRUCT and self.declaration.members:
            return frozenset(tokens_of(self.declaration.head)).union(*(each.uses for each in self.fields))
        return self.declaration.uses

    @cached_property
    def mentions(self) -> tuple[str, ...]:
        """The names that it refers to, in the order of its text."""
        first = self.unit.first
        # Nothing can be used before it is declared, but a template looks names up when it is used.
        limit = len(self.unit.items) if "template" in self.declaration.uses else self.position
        found = (word.text for word in self.words if word.text in self.used)
        names = (name for name in found if first.get(name, limit + 1) <= limit and name not in self.names)
        return tuple(dict.fromkeys([*filter(None, [self.owner]), *names]))

    @cached_property
    def lines(self) -> tuple[str, ...]:
        """A struct's or a uniform's declaration, in one spelling and without methods."""
        declaration = self.declaration
        if declaration.members:
            head = _spelled(tokens_of(declaration.head), "")
            return head, *(line for field in self.fields for line in _variables(field, self.packing))
        return tuple(_variables(declaration, self.packing))


class Unit:
    """The items of one library. Libraries with equal text share one, for as long as a worker lives."""

    def __init__(self, text: bytes, packing: str) -> None:
        self.packing = packing  # by its flags
        self.items: list[Item] = []
        self.named: dict[str, list[Item]] = {}
        self.first: dict[str, int] = {}  # where each name is first declared
        self.methods: dict[str, dict[str, None]] = {}  # the structs that have a method of each name
        self.structs: set[str] = set()
        self.record_names: set[str] = set()  # those, and the structs within them
        self.usings: list[Item] = []  # `using namespace N;` and `using N::name;`
        self.namespaces: set[str] = set()
        self._members: dict[str, frozenset[str]] = {}
        for declaration in _one_uniform_each(split(text)):
            if declaration.kind is not Kind.EMPTY:
                self._add(declaration, packing)
            if declaration.kind is Kind.PRAGMA or declaration.has_pragma:
                packing = [packing, *PACK_MATRIX.findall(declaration.text.lstrip())][-1]

    def members_of(self, struct: str) -> frozenset[str]:
        """Return the names that the struct declares or inherits."""
        if struct not in self._members:
            self._members[struct] = frozenset()
            for item in self.named.get(struct, ()):
                if item.kind is Kind.STRUCT:
                    bases = self.structs.intersection(tokens_of(item.declaration.head))
                    own = words_of(item.declaration.text).members
                    self._members[struct] |= own.union(*map(self.members_of, bases - {struct}))
        return self._members[struct]

    def _add(self, declaration: Declaration, packing: str) -> None:
        kind, names, owner = declaration.kind, declaration.names, ""
        if kind is Kind.NAMESPACE:
            self.namespaces.update(names)
            names = ()
        elif kind is Kind.BUFFER:
            names = (f"cbuffer {names[0]}", *names[1:])
        elif kind is Kind.STRUCT:
            self.structs.update(names)
            self.record_names.update(_structs_in(declaration))
        elif kind in (Kind.FUNCTION, Kind.VARIABLE) and (owner := self._owner(declaration)):
            is_method = f"{owner}.{names[0]}" in self.named
            names = (f"{owner}.{names[0]}" if is_method else owner,)
        elif names == ("operator",):
            names = ()
        self.items.append(Item(self, declaration, names, len(self.items), packing, owner))
        self._index(self.items[-1])
        if kind is Kind.OTHER and declaration.head.startswith("using "):
            self.usings.append(self.items[-1])
        for member in declaration.members:
            if _is_method(declaration, member):
                name = f"{names[0]}.{member.names[0]}"
                self._index(Item(self, member, (name,), len(self.items) - 1, packing, names[0], True))
                self.methods.setdefault(member.names[0], {})[names[0]] = None

    def _index(self, item: Item) -> None:
        for name in item.names:
            self.named.setdefault(name, []).append(item)
            self.first.setdefault(name, item.position)

    def _owner(self, declaration: Declaration) -> str:
        """Return the struct whose member `declaration` defines, as `float Light::range() {}` does."""
        if " :: " not in declaration.head:
            return ""
        name = re.escape(declaration.names[0])
        found = re.search(rf"((?:\w+ (?:<[^(=]*> )?:: )+){name}\b", declaration.head)
        if not found or re.search(r"[(=]", re.sub(r"\[.*?\]", "", declaration.head[: found.start()])):
            return ""
        return next((word for word in re.sub(r"<.*>", "", found[1]).split() if word in self.structs), "")


unit_of = functools.lru_cache(maxsize=32)(Unit)


def _is_method(struct: Declaration, member: Declaration) -> bool:
    is_function = member.kind is Kind.FUNCTION and member.names != ("operator",) and not member.has_pragma
    return struct.kind is Kind.STRUCT and is_function


def _is_variable(tokens: list[str], start: int) -> bool:
    """Say whether the `static` at `start` is neither a constant's nor a method's."""
    end = next((at for at in range(start, len(tokens)) if tokens[at] in ("(", "=", ";")), start)
    return tokens[end] != "(" and "const" not in tokens[start - 1 : end]


def _structs_in(declaration: Declaration) -> Iterator[str]:
    if declaration.kind is Kind.STRUCT:
        yield from declaration.names
        for member in declaration.members:
            yield from _structs_in(member)


def _is_uniform(declaration: Declaration) -> bool:
    return declaration.kind is Kind.VARIABLE and declaration.specifiers.isdisjoint(("static", "groupshared"))


def _one_uniform_each(declarations: Iterable[Declaration]) -> Iterator[Declaration]:
    """Split `Texture2D a, b;`. Another library may declare only one of them."""
    for declaration in declarations:
        several = _is_uniform(declaration) and len(declaration.names) > 1
        if several and len(parts := declarators(declaration)) > 1:
            for part in parts:
                (alone,) = split(" ".join([*part, ";"]).encode(errors="surrogateescape"))
                yield replace(alone, file=declaration.file, line=declaration.line, scope=declaration.scope)
        else:
            yield declaration


def _variables(declaration: Declaration, packing: str) -> Iterator[str]:
    parts = declarators(declaration) if declaration.kind is Kind.VARIABLE else [tokens_of(declaration.text)]
    return (_spelled(part, packing) for part in parts)


def _spelled(tokens: list[str], packing: str) -> str:
    is_packed = any(map(MATRIX.fullmatch, tokens)) and {ROW_MAJOR, COLUMN_MAJOR}.isdisjoint(tokens)
    words = [packing] * bool(is_packed and packing) + [t for t in tokens if t not in ("uniform", "extern")]
    return re.sub(r"(Texture\w+|\bBuffer)<float4>", r"\1 ", compact(words)).replace(", space0)", ")")
