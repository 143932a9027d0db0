"""Read the dxc and fxc commands of a CustomBuild item or a build event."""

import re
from collections.abc import Iterator
from functools import partial
from urllib.parse import unquote

from dxbuild.importers.commands.log import HOW_TO_LOG
from dxbuild.importers.commands.reading import read_command, words_of
from dxbuild.importers.commands.shell import find_commands, within
from dxbuild.importers.draft import Draft
from dxbuild.importers.files import Tree, as_text
from dxbuild.importers.msbuild.evaluate import UNKNOWN, Entry, Evaluation
from dxbuild.importers.shader import Shader

_SCRIPT = re.compile(r'"([^"\n]+\.(?:bat|cmd|ps1|py|sh))"|([^\s"]+\.(?:bat|cmd|ps1|py|sh))\b', re.I)


def read_commands(entry: Entry, project: Evaluation, tree: Tree, draft: Draft) -> Iterator[Shader | None]:
    """Yield a shader for each compile, or None where a note says why it is left out."""
    text = unquote(UNKNOWN.sub(r"\1", entry.metadata.get("command", "")))
    for command in find_commands(text, "."):
        locate = partial(_locate, project, command.folder)
        if command.variables:
            why = (
                "these commands have properties or variables with no value, and are left out; see --property"
            )
            draft.leave_out(why, f"{entry.name} ({command.variables[0]})")
            yield None
        elif (words := words_of(command, tree, locate, draft, entry.name)) is None:
            yield None
        else:
            yield read_command(words, command.program, tree, locate, draft, entry.name)
    for quoted, bare in _SCRIPT.findall(text):
        script = tree.read(name := project.locate(quoted or bare))
        if script and re.search(r"\b[df]xc\b", as_text(script.data), re.I):
            draft.leave_out(f"these scripts call a compiler, and are not followed; {HOW_TO_LOG}", name)
            yield None


def _locate(project: Evaluation, folder: str, path: str) -> str:
    return project.locate(within(folder, path))
