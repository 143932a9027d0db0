"""A manifest in several files: the root's tables joined with the others', each of which knows its file."""

from typing import Any

from dxbuild.project import manifest, schema
from dxbuild.project.locations import Location

# The tables of these kinds are the whole project's, whichever file they stand in.
_SHARED_KINDS = (*schema.TARGET_TABLES, "axis", "plugin")


class Documents:
    """All files of one manifest.

    `tables` holds the TOML of all of them, less the other files' [defaults] and [config], which are for
    their own targets alone and stay in `others`. Plugins may change `tables` before targets are made.
    """

    def __init__(self, tables: dict[str, Any], top: Location) -> None:
        self.tables = tables
        self.top = top
        self.root = manifest.check(tables, top)
        self.others: dict[str, tuple[schema.Manifest, Location]] = {}  # by file
        self._origins: dict[tuple[str, str], tuple[Any, Location]] = {}

    def add(self, tables: dict[str, Any], top: Location) -> None:
        """Join another file's tables to the root's."""
        checked = manifest.check(tables, top)
        self._refuse_root_keys(tables, top)
        self.others[top.file or ""] = checked, top
        for kind in (key for key in tables if key in _SHARED_KINDS):
            joined = self.tables.setdefault(kind, {})
            for name, table in tables[kind].items():
                if name in joined:
                    raise top.at(kind, name).error(
                        f"there is already a [{kind}.{name}], at {self.place_of(kind, name).shown()}",
                        "rename one: names are shared by all of a project's files",
                    )
                joined[name] = table
                self._origins[kind, name] = table, top

    def place_of(self, kind: str, name: str) -> Location:
        table, top = self._origins.get((kind, name), (None, self.top))
        # A plugin may have put a table of its own under that name.
        return (top if table is self.tables[kind][name] else self.top).at(kind, name)

    def joined(self) -> schema.Manifest:
        """Check `tables` as they are now."""
        if checked := manifest.check_quickly(self.tables):
            return checked
        for kind, table_class in schema.TARGET_TABLES.items():
            for name, table in self.tables.get(kind, {}).items():
                manifest.convert(table, table_class, self.place_of(kind, name))
        return manifest.check(self.tables, self.top)

    def _refuse_root_keys(self, tables: dict[str, Any], top: Location) -> None:
        paths: list[tuple[str, ...]] = [(key,) for key in ("project", "toolchain") if key in tables]
        for name, config in tables.get("config", {}).items():
            paths += [("config", name, key) for key in ("inherits", "toolchain") if key in config]
        if paths:
            raise top.at(*paths[0]).error(
                f"`{'.'.join(paths[0])}` is for the whole project", f"move it to {self.top.file}"
            )
