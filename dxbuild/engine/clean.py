"""Remove all that dxbuild has written in an output folder, and nothing else."""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress

from dxbuild.engine.freshness.history import open_outputs, open_state
from dxbuild.engine.state.lock import turn
from dxbuild.engine.workspace import STATE_FOLDER
from dxbuild.errors import DxbuildError
from dxbuild.files.stamps import native


def clean(out: str, config: str | None, on_wait: Callable[[str], None]) -> list[str]:
    """Clean one config, or all that were ever built here. Return the names of the files removed."""
    home, removed = os.path.join(out, STATE_FOLDER), []
    if not os.path.isdir(native(home)):
        return []
    with turn(out, on_wait):
        configs = [config] if config else [entry.name for entry in os.scandir(native(home)) if entry.is_dir()]
        for folder in (os.path.join(STATE_FOLDER, name) for name in configs):
            outputs = open_outputs(out, folder)
            for record in open_state(out, folder).records.values():
                for written in filter(None, (*record.outputs, record.pdb)):
                    outputs.adopt(*written)
            outputs.remove_leftovers()
            removed += [name for name in outputs.remove_all_but(()) if not name.startswith(STATE_FOLDER)]
            if outputs.owned:
                path = outputs.path(next(iter(outputs.owned)))
                raise DxbuildError(f"cannot remove '{path}'", remedy="close the program that holds it")
            with suppress(FileNotFoundError):
                shutil.rmtree(native(os.path.join(out, folder)))
    return removed
