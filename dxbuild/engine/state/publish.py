"""Write a step's files, then its record; and remove the files that no record claims."""

import posixpath
from collections.abc import Iterable

from msgspec.structs import replace

from dxbuild.engine.state.outputs import Outputs
from dxbuild.engine.state.records import Record, Records
from dxbuild.engine.workspace import STATE_FOLDER, Workspace
from dxbuild.errors import DxbuildError
from dxbuild.files import names
from dxbuild.files.inputs import digest_of

# A record that is not a step's has a name that no output can have.
GENERATED, COLLECTED = ":generated", ":collected by "


class Publisher:
    """One build's writes. Names are relative to the output folder unless said otherwise."""

    def __init__(self, workspace: Workspace, state: Records, outputs: Outputs) -> None:
        self.changed: dict[str, None] = {}
        self.removed: list[str] = []
        self._workspace, self._state, self._outputs = workspace, state, outputs
        self._claims: dict[str, tuple[str, str, bytes]] = {}

    def extra(self, owner: str, author: str, name: str, content: bytes) -> tuple[str, bytes]:
        """Check a file that `author` adds, by its name in the config's folder, against all others."""
        workspace, digest = self._workspace, digest_of(content)
        if fault := names.fault_in(name):
            raise DxbuildError(f"{author} cannot write '{name}': {fault}")
        if step := workspace.plan.by_folded_name.get(name.casefold()):
            raise DxbuildError(f"{author} would overwrite '{name}', the output of {step.label}")
        name = workspace.project.folder + name
        other, spelled, expected = self._claims.setdefault(name.casefold(), (owner, name, digest))
        if (spelled, expected) != (name, digest):
            raise DxbuildError(
                f"{author} writes '{workspace.shown(name)}' "
                f"with other content than it has for {other.lstrip(':')}",
                remedy="put the step's path in the name, or emit one file for all from dxbuild_collect",
            )
        return name, content

    def pdb(self, folder: str, name: str, content: bytes) -> tuple[str, bytes]:
        """A PDB's name comes from DXC or from a cache, so it is checked like any other."""
        name = posixpath.join(folder, posixpath.basename(name.replace("\\", "/")))
        if names.fault_in(name) or name.casefold() in self._workspace.plan.by_folded_name:
            raise DxbuildError(f"{name!r} cannot be the name of a PDB", remedy="run `dxbuild cache clear`")
        return self._workspace.project.folder + name, content

    def keep(self, record: Record) -> None:
        """Note the files of a record that holds, so that no other step writes over them."""
        for name, digest in record.outputs:
            self._claims.setdefault(name.casefold(), (record.name, name, digest))

    def publish(
        self, record: Record, files: list[tuple[str, bytes]], pdb: tuple[str, bytes] | None = None
    ) -> None:
        written = tuple((name, digest_of(content)) for name, content in files)
        record = replace(record, outputs=written, pdb=pdb and (pdb[0], digest_of(pdb[1])))
        pending = [
            (name, content, digest) for (name, content), (_, digest) in zip(files, written, strict=True)
        ]
        if pdb and record.pdb and self._state.owns_pdb(record.name, pdb[0]):
            pending.append((*pdb, record.pdb[1]))
        # The shader comes last, so that a game which reloads it finds the rest in place.
        for name, content, digest in reversed(pending):
            if self._outputs.publish(name, content, digest) and not name.startswith(STATE_FOLDER):
                self.changed[name] = None
        if old := self._state.records.get(record.name):
            self._adopt(old)
        if record != old:
            self._state.put(record)

    def drop_all_but(self, alive: Iterable[str]) -> bool:
        """Forget the records of steps that have left the project, and say whether there were any."""
        dead = self._state.records.keys() - self._workspace.plan.steps.keys() - set(alive)
        for name in dead:
            self._adopt(self._state.records[name])
            self._state.drop(name)
        return bool(dead)

    def sweep(self, complete: bool) -> None:
        """Unless the build was `complete`, a step may lack its record and still have files to keep."""
        workspace, records = self._workspace, self._state.records
        wanted = {name for record in records.values() for name, _ in record.outputs}
        wanted.update(self._state.pdb_users)
        if not complete:
            unrecorded = {
                workspace.project.folder + name for name in workspace.plan.steps if name not in records
            }
            if unrecorded & self._outputs.owned.keys():
                return
        self.removed += [
            name for name in self._outputs.remove_all_but(wanted) if not name.startswith(STATE_FOLDER)
        ]

    def _adopt(self, record: Record) -> None:
        for name, digest in (*record.outputs, record.pdb) if record.pdb else record.outputs:
            self._outputs.adopt(name, digest)
