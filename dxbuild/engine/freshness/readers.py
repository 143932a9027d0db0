"""Find out who reads a file, from the records and the manifest."""

import os
from functools import cached_property

from dxbuild.engine.freshness.inputs import InputCheck
from dxbuild.engine.state.records import Records
from dxbuild.engine.workspace import Workspace
from dxbuild.files.paths import fold, real_path


class Readers:
    """Answers for one loaded project. Records list files by the names that steps asked for, not by path."""

    def __init__(self, workspace: Workspace, records: Records) -> None:
        self._workspace, self._records = workspace, records

    def names_of(self, path: str) -> set[str]:
        """Return the names under which the project reads the file at `path`, or has looked for it."""
        files = self._workspace.files
        real = fold(real_path(path))
        names = set()
        for name in self._declared.union(*self._records.read_names.values()):
            file = files.look(name)
            if real == fold(file.identity if file else real_path(os.path.join(files.root, name))):
                names.add(name)
        return names

    def input_sets_with(self, names: set[str]) -> set[bytes]:
        sets = self._records.input_sets.items()
        return {id for id, inputs in sets if any(read.name in names for read in inputs)}

    def steps_on(self, input_sets: set[bytes]) -> set[str]:
        """Return the steps whose records rest on one of `input_sets`."""
        records = self._records.by_name.values()
        return {
            each.name for each in records if each.inputs in input_sets or each.plugin_inputs in input_sets
        }

    def is_read(self, path: str, check: InputCheck) -> bool:
        """Say whether the file at `path` is an input of the project as it stands."""
        base = fold(os.path.basename(path))
        if base not in self._declared_bases and base not in self._records.read_names:
            return False
        if not os.path.isfile(path):
            return False
        names = self.names_of(path)
        if not names.isdisjoint(self._declared):
            return True
        # A set that no longer holds is of an older text, which may have read other files.
        return any(check.holds(id, self._records.input_sets[id]) for id in self.input_sets_with(names))

    @cached_property
    def _declared(self) -> set[str]:
        """The files that are inputs before any step has run."""
        project = self._workspace.project
        code = (name for plugin in self._workspace.plugins for name in plugin.files)
        return {*project.source_files, *project.manifest_files, *code}

    @cached_property
    def _declared_bases(self) -> set[str]:
        return {fold(name.rpartition("/")[2]) for name in self._declared}
