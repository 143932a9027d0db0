"""Tell a host build system when to run dxbuild again, with a stamp file and a depfile in Make's syntax."""

import os
import re
from contextlib import suppress

from dxbuild.engine.outputs import write_atomically
from dxbuild.engine.session import Session

# Make and Ninja have no common way to write any other character.
_WRITABLE = re.compile(r"(?:[A-Za-z]:)?[\w ./+@,~!#$(){}\[\]\x80-\U0010ffff-]+(?<!\))")


def write_for_host(session: Session, ok: bool, stamp: str | None, depfile: str | None) -> None:
    """The depfile's target is the stamp, or without one the depfile itself."""
    target = stamp or depfile
    if depfile and target and ok:
        write_atomically(depfile, os.fsencode(_rules(target, *_dependencies(session))))
    if stamp and ok:
        write_atomically(stamp, b"")
    elif target and not ok:
        with suppress(OSError):
            os.remove(target)


def _dependencies(session: Session) -> tuple[list[str], bool]:
    """Return the paths whose times matter, and whether they tell all."""
    assert session.memory and session.run
    workspace, run = session.memory.workspace, session.run
    files, records = workspace.files, [run.state.records[name] for name in run.good]
    # A file saved during the build is older than the stamp, so the host would never notice it.
    steady = not (run.unsteady or files.refresh(None)) and files.listings_hold()
    # A folder's time changes when a header appears in it, or an output is deleted from it.
    folders = files.folders.listed | {
        os.path.dirname(os.path.join(workspace.out, name)) for record in records for name, _ in record.outputs
    }
    paths = (files.found() - files.generated.keys()) | set(filter(os.path.isdir, folders))
    return sorted(paths), steady and not any(record.reads_clock for record in records)


def _rules(target: str, paths: list[str], complete: bool) -> str:
    names = [path.replace(os.sep, "/").removesuffix("/") or "/" for path in paths]
    written = [_escaped(name) for name in names if _WRITABLE.fullmatch(name)]
    if not complete or len(written) < len(names):
        written.append("dxbuild-always-runs")  # no such file is ever made
    head = " \\\n  ".join([f"{_escaped(target.replace(os.sep, '/'))}:", *written])
    # With an empty rule for each, make runs dxbuild when one is deleted, and does not stop.
    return "\n".join([head, "", *(f"{name}:" for name in written), ""])


def _escaped(name: str) -> str:
    return re.sub(r"[ #]", r"\\\g<0>", name).replace("$", "$$")
