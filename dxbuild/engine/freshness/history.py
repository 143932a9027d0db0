"""What an output folder knows of earlier builds: their records, their files, and whose they are."""

import os
from contextlib import suppress
from typing import NamedTuple

from dxbuild.cache.sqlite import LocalStore
from dxbuild.engine.freshness.judge import Judge
from dxbuild.engine.state.outputs import Outputs
from dxbuild.engine.state.records import Records
from dxbuild.engine.workspace import Workspace
from dxbuild.errors import UsageError
from dxbuild.files import names
from dxbuild.files.atomic import write_atomically
from dxbuild.files.paths import real_path
from dxbuild.files.stamps import native
from dxbuild.toolchain.choose import Requirement, Toolchain, choose


class History(NamedTuple):
    workspace: Workspace
    toolchain: Toolchain
    state: Records
    outputs: Outputs
    judge: Judge

    def is_current(self, workspace: Workspace) -> bool:
        """Say whether this is of `workspace`, and no other build has run since."""
        journals = self.state.journal, self.outputs.journal
        return self.workspace is workspace and all(journal.is_as_left() for journal in journals)

    def proof(self, built: set[str]) -> dict[str, int] | None:
        """Return stamps that hold only while the records `built` do, if there are such stamps."""
        workspace, _, state, outputs, judge = self
        records = [state.records[name] for name in built]
        ids = {id for record in records for id in (record.inputs, record.plugin_inputs)}
        if any(record.reads_clock for record in records):
            return None
        if not all(judge.inputs.holds(id, state.input_sets[id]) for id in ids):
            return None
        files = [name for record in records for name, _ in record.outputs]
        files += [record.pdb[0] for record in records if record.pdb]
        if (written := outputs.stamps(files)) is None or not (read := workspace.files.proof()):
            return None
        return {**read, **written, **state.journal.stamps(), **outputs.journal.stamps()}


def open_state(out: str, folder: str) -> Records:
    """`folder` is one config's state folder, within `out`."""
    return Records(os.path.join(out, folder, "state"))


def open_outputs(out: str, folder: str) -> Outputs:
    return Outputs(out, os.path.join(out, folder, "outputs"))


def recall(workspace: Workspace, dxc: str | None, store: LocalStore) -> History:
    project = workspace.project
    toolchain = choose(
        Requirement(dxc, project.toolchain_path, project.toolchain_version), workspace.files, store
    )
    state, outputs = open_state(workspace.out, workspace.state), open_outputs(workspace.out, workspace.state)
    workspace.files.known = state.hashed
    return History(workspace, toolchain, state, outputs, Judge(workspace, toolchain, state, outputs))


def claim(workspace: Workspace) -> None:
    """Refuse another project's folder: each build would remove the other's outputs as no longer wanted."""
    project, record = workspace.project, os.path.join(workspace.out, workspace.state, "owner")
    ours, out = os.path.join(project.root, project.place.file or ""), real_path(workspace.out)
    name = os.fsencode(names.relative(ours, out))  # it stays the same when both move together
    with suppress(OSError, ValueError), open(native(record), "rb") as file:
        if (owner := file.read()) == name:
            return
        theirs = os.path.normpath(os.path.join(out, os.fsdecode(owner)))
        if os.path.isfile(theirs) and not os.path.samefile(theirs, ours):
            raise UsageError(
                f"'{workspace.shown(project.folder).removesuffix('/')}' holds the outputs of '{theirs}'",
                remedy="give each project its own `out`, or remove those outputs with `dxbuild clean`",
            )
    write_atomically(record, name)
