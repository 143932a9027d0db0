"""Propose targets for HLSL files that no project describes."""

import posixpath
import re
from collections import Counter
from collections.abc import Sequence

from dxbuild.importers.draft import STAGE_NAMES, Draft, Item, Settings, stem_of
from dxbuild.importers.files import Tree
from dxbuild.importers.sources.completing import FXC_LANGUAGE, model_for, request_for
from dxbuild.importers.sources.includes import Includes
from dxbuild.importers.sources.survey import Findings, Survey, examine
from dxbuild.importers.tables.entries import entry_axis

SOURCE = re.compile(r".*\.(?:hlsl|fx)", re.I | re.S)
_OTHER_SHADER = re.compile(
    r".*\.(?:[vpgchd]sh|[vp]s|usf|compute|shader|slang|glsl|vert|frag|comp|metal|wgsl)", re.I | re.S
)
_OUTPUTS = "build/"


def from_folder(tree: Tree, survey: Survey) -> Draft:
    draft = Draft("Proposed by `dxbuild init` from the HLSL in this folder.")
    files = tree.glob("**")
    sources = [name for name in files if SOURCE.fullmatch(name) and not name.startswith(_OUTPUTS)]
    included = propose(tree, sources, survey, draft)
    for name in files:
        if SOURCE.fullmatch(name) and name.startswith(_OUTPUTS):
            draft.note(f"these are in {_OUTPUTS}, which is taken to hold outputs, and were not read", name)
        elif _OTHER_SHADER.fullmatch(name) and name not in included:
            draft.note("only .hlsl and .fx files are read, so these are left out", name)
    return draft


def propose(tree: Tree, sources: Sequence[str], survey: Survey, draft: Draft) -> set[str]:
    """Add an item for each source that has entry points. Return the files that the sources include."""
    includes = Includes(tree, sources)
    included = {name for source in sources for name in includes.reached_from(source)[1:]}
    stems = Counter(stem_of(source).casefold() for source in sources)
    for source, found in zip(sources, _survey_all(sources, includes, survey), strict=True):
        name = stem_of(source) if stems[stem_of(source).casefold()] == 1 else posixpath.splitext(source)[0]
        items = _items(name, source, found, includes.folders, draft.configs)
        draft.items += items
        if items or source not in included:
            _note_the_rest(source, found, bool(items), includes, draft)
    return included


def _survey_all(sources: Sequence[str], includes: Includes, survey: Survey) -> list[Findings]:
    """Preprocess each source as a pixel shader, and as other stages too if it asks DXC which it is."""
    findings = survey([request_for(source, includes.folders) for source in sources])
    for index, source in enumerate(sources):
        if "__SHADER_TARGET_STAGE" in includes.text(source):
            stages = [stage for stage in STAGE_NAMES if stage not in ("ps", "lib", "rootsig")]
            for other in survey([request_for(source, includes.folders, stage=stage) for stage in stages]):
                findings[index] = findings[index].with_entries_of(other)
    return findings


def _items(name: str, source: str, found: Findings, include: list[str], configs: list[str]) -> list[Item]:
    shared: Settings = {"include": include, "flags": []}
    if found.sixteen_bits:
        shared["flags"] = ["-enable-16bit-types"]
    elif source.lower().endswith(".fx") and not found.for_dxc:
        shared["flags"] = FXC_LANGUAGE

    def item(name: str, settings: Settings) -> Item:
        return Item(name, source, dict.fromkeys(configs, shared | settings))

    stages = found.meant
    profiles = {entry: f"{s}_{model_for(s, found)}" for entry, s in stages.items() if s != "lib"}
    items = []
    if len(profiles) == 1:
        ((entry, profile),) = profiles.items()
        items.append(item(name, {"profile": profile, "entry": entry}))
        items[-1].group = STAGE_NAMES[stages[entry]] if entry == "main" else entry
    elif profiles:
        settings, axis = entry_axis(profiles)
        items.append(item(name, settings))
        items[-1].keys, items[-1].group = {"entry": axis}, "shaders"
    if "lib" in stages.values():
        items.append(item(f"{name}_lib" if items else name, {"profile": f"lib_{model_for('lib', found)}"}))
        items[-1].group = STAGE_NAMES["lib"]
    elif found.exports and not items:
        items.append(item(name, {"profile": f"lib_6_{max(found.model, 6)}"}))
        items[-1].kind = "library"
    return items


def _note_the_rest(source: str, found: Findings, proposed: bool, includes: Includes, draft: Draft) -> None:
    """Name what is left out of a source, and why."""
    if found.fault:
        draft.leave_out("these cannot be preprocessed, and are left out", f"{source} ({found.fault})")
        return
    if found.unclear:
        why = "the stage of these functions is not clear, so they are left out"
        draft.leave_out(why, f"{source} ({', '.join(found.unclear)})")
    # The text as it is written also has what the preprocessor dropped.
    files = [source] if proposed else includes.reached_from(source)
    written = examine("\n".join(map(includes.text, files)), source)
    if dropped := [entry for entry in written.entries if entry not in [*found.entries, *found.unclear]]:
        why = "these entry points are under an #if that needs one of your defines, and are left out"
        draft.leave_out(why, f"{source} ({', '.join(dropped)})")
    elif not proposed and not found.unclear:
        draft.leave_out("no entry point was recognised in these files", source)
