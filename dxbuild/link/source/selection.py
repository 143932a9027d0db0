"""Find what a link takes from each library, and which names the libraries have in common."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from dxbuild.hlsl import Kind
from dxbuild.link.source.linkage import Export, Linkage, Source, overload
from dxbuild.link.source.text.lookup import early_users
from dxbuild.link.source.text.unit import Item


class Selection:
    """Marks in each source's `reached` all that `roots` need."""

    def __init__(self, linkage: Linkage, roots: Sequence[Export], *, is_library: bool) -> None:
        self.sources = linkage.sources
        self.roots = roots
        self.is_library = is_library
        self.calls: dict[tuple[Source, str], list[Export]] = {}  # what each imported name may stand for
        self._offered = set(linkage.exports)
        self._public: dict[str, set[Export]] = {}  # the roots, by their names in the source
        for export in roots:
            self._public.setdefault(export.item.names[0], set()).add(export)
            self._take(export.source, export.item.names)
        for source in self.sources:
            always = (item for item in source.unit.items if self._is_always_kept(item))
            self._take(source, (), always)
        self._take_loose_globals()

    def take_unused_uniforms(self) -> None:
        """SPIR-V's automatic bindings count unused resources too."""
        taken = {name for source in self.sources for name in source.reached.names}
        for source in self.sources:
            uniforms = (item for item in source.unit.items if item.is_uniform and not item.is_subobject)
            self._take(source, (), [item for item in uniforms if item.names[0] not in taken])
            taken.update(source.reached.names)

    @cached_property
    def linked(self) -> dict[str, list[Source]]:
        """The libraries that import or export each name of a function that is taken."""
        found: dict[str, dict[Source, None]] = {}
        for (source, name), providers in self.calls.items():
            found.setdefault(name, {})[source] = None
            for export in providers:
                found.setdefault(export.item.names[0], {})[export.source] = None
        for export in self.roots:
            if not export.item.is_entry and self.is_library:
                found.setdefault(export.item.names[0], {})[export.source] = None
        return {name: list(sources) for name, sources in found.items()}

    def is_plain(self, name: str) -> bool:
        """Say whether all libraries mean the same overloads by `name`, so that it can stay one name.

        If not, each library gets a name of its own for it, and functions that forward its calls.
        """
        sources = self.linked[name]
        views = [source.unit.named[name] for source in sources]
        items = [item for view in views for item in view]
        if not all(item.is_function for item in items):
            return False
        definitions = {
            Export(name, source, item)
            for source, view in zip(sources, views, strict=True)
            for item in view
            if item.declaration.has_body
        }
        exported = all(each in self._offered and each.source.marks(each.item) for each in definitions)
        providers = {export for source in sources for export in self.calls.get((source, name), ())}
        public = self._public.get(name, set())
        overloads = {frozenset(map(overload, view)) for view in views}
        if any(early_users(source.unit, name) for source in sources):
            return False
        with_defaults = {
            item.declaration.digest for item in items if any(each.default for each in item.head.parameters)
        }
        return (
            exported and providers | public <= definitions and len(overloads) == 1 and len(with_defaults) < 2
        )

    def _is_always_kept(self, item: Item) -> bool:
        if item.is_subobject:
            return self.is_library
        return (not item.names and item.kind is not Kind.PRAGMA) or item.initialiser_may_act

    def _take(self, source: Source, names: Iterable[str], items: Iterable[Item] = ()) -> None:
        pending = [(source, name) for name in source.reached.add(names, items)]
        while pending:
            source, name = pending.pop()
            if source.imports(name):
                self.calls[source, name] = source.providers(name)
                for _, callee, item in self.calls[source, name]:
                    pending += [(callee, new) for new in callee.reached.add(item.names)]

    def _take_loose_globals(self) -> None:
        """They are laid out together, so one that is not used still takes its place."""
        for source in self.sources:
            if any(item.is_loose_global for item in source.reached.items):
                self._take(source, (), [item for item in source.unit.items if item.is_loose_global])

    def taken(self) -> Iterator[tuple[Source, Item]]:
        return ((source, item) for source in self.sources for item in source.reached.items)
