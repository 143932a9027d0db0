"""Import the dxc and fxc commands of a text file, such as a build log."""

import os
import posixpath
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from dxbuild.files.names import fault_in, tidy
from dxbuild.importers.commands.reading import Locate, read_command, source_of, words_of
from dxbuild.importers.commands.shell import Command, find_commands, is_absolute, within
from dxbuild.importers.draft import Draft
from dxbuild.importers.files import NameIndex, Tree, as_text, must_read, name_in
from dxbuild.importers.shader import Shader
from dxbuild.importers.sources.completing import complete
from dxbuild.importers.sources.survey import Survey
from dxbuild.importers.tables.items import add_items
from dxbuild.importers.tables.naming import shared_length

HOW_TO_LOG = "run the script with its commands shown (`echo on`, `bash -x`, `ninja -v`), and import that log"


def commands_in(tree: Tree, file: str) -> list[Command]:
    return list(find_commands(as_text(must_read(tree, file)), _absolute(tree, posixpath.dirname(file))))


def from_logs(tree: Tree, files: Sequence[str], survey: Survey) -> Draft:
    draft = Draft(f"Imported from the commands in {' and '.join(files)} by `dxbuild init`.")
    index, shaders = NameIndex(tree), []
    for file in files:
        for command in commands_in(tree, file):
            if shader := _read(command, file, tree, index, draft):
                shaders.append(shader)
    shaders = _merged(shaders)
    for kind in ("binary", "header"):
        _drop_output_folder(shaders, kind, draft)
    folders = {folder: None for shader in shaders for folder in shader.include}
    if absent := [folder for folder in folders if not os.path.isdir(os.path.join(tree.root, folder))]:
        draft.note("these include folders do not exist here", *absent)
    add_items(draft, complete([{"release": shader} for shader in shaders], tree, survey, draft))
    return draft


def _read(command: Command, file: str, tree: Tree, index: NameIndex, draft: Draft) -> Shader | None:
    place = f"{file}:{command.line}"
    if command.variables:
        why = f"these commands have variables in them, and are left out; {HOW_TO_LOG}"
        draft.leave_out(why, f"{place} ({command.variables[0]})")
        return None
    # A log does not say where it began. Its own folder is likeliest, and then the project's.
    starts = [within(_absolute(tree, start), command.folder) for start in (posixpath.dirname(file), "")]
    words = words_of(command, tree, partial(_locate, tree, starts[0]), draft, place)
    if words is None:
        return None
    written = source_of(words)
    locates: list[Locate] = [partial(_locate, tree, start) for start in starts]
    locate = next((locate for locate in locates if tree.spelling(locate(written))), None)
    if locate is None:
        meant = within(starts[0], written)
        found = _likeliest(meant, index)
        if len(found) > 1:
            why = "these sources could be several files, and are left out; put the log where its commands ran"
            draft.leave_out(why, f"{written} ({' or '.join(found)})")
            return None
        locate = _moved(tree, starts[0], meant, _absolute(tree, found[0])) if found else locates[0]
    return read_command(words, command.program, tree, locate, draft, place)


def _absolute(tree: Tree, name: str) -> str:
    return within(tidy(tree.root), name)


def _locate(tree: Tree, folder: str, path: str) -> str:
    return name_in(tree, "", within(folder, path))


def _shared_ending(first: str, second: str) -> int:
    """Return how many parts two paths have in common at their ends."""
    ends = [path.lower().split("/")[::-1] for path in (first, second)]
    return shared_length(ends)


def _likeliest(path: str, index: NameIndex) -> list[str]:
    """Return the project's files whose names end most like `path`."""
    scores = {name: _shared_ending(path, name) for name in index.named_like(path)}
    return [name for name, score in scores.items() if score == max(scores.values())]


def _moved(tree: Tree, folder: str, meant: str, found: str) -> Locate:
    """The command ran in another folder or checkout, and its source `meant` is `found`. Move all paths so."""
    count = _shared_ending(meant, found)
    old, new = (path.split("/")[:-count] for path in (meant, found))

    def locate(path: str) -> str:
        parts = within(folder, path).split("/")
        shared = shared_length([part.lower() for part in own] for own in (old, parts))
        if shared < len(old) and is_absolute(path):
            return _locate(tree, folder, path)  # such as an SDK's folder
        return _locate(tree, "/".join(new), "/".join([*[".."] * (len(old) - shared), *parts[shared:]]))

    return locate


def _merged(shaders: list[Shader]) -> list[Shader]:
    """Make one shader of a command that is repeated, or that is run once for -Fo and once for -Fh."""
    alike: dict[str, list[Shader]] = {}
    for shader in shaders:
        earlier = alike.setdefault(repr(replace(shader, binary="", header="", variable="")), [])
        if other := next((other for other in earlier if _outputs_agree(shader, other)), None):
            other.binary = other.binary or shader.binary
            other.header, other.variable = other.header or shader.header, other.variable or shader.variable
        else:
            earlier.append(shader)
    return [shader for group in alike.values() for shader in group]


def _outputs_agree(first: Shader, second: Shader) -> bool:
    pairs = (first.binary, second.binary), (first.header, second.header)
    return all(one == other or not one or not other for one, other in pairs)


def _drop_output_folder(shaders: list[Shader], kind: str, draft: Draft) -> None:
    """Name each "binary", or each "header", from the deepest folder that holds them all."""
    having = [shader for shader in shaders if getattr(shader, kind)]
    shared = shared_length(getattr(shader, kind).split("/")[:-1] for shader in having)
    for shader in having:
        parts = getattr(shader, kind).split("/")
        # What is left may still start with .. or a drive, if some files went elsewhere.
        start = next((at for at in range(shared, len(parts)) if not fault_in("/".join(parts[at:]))), shared)
        setattr(shader, kind, "/".join(parts[start:]))
        folder = "/".join(parts[:start]) or "."
        draft.note("outputs now go to build/shaders/CONFIG; the game must look there in place of", folder)
