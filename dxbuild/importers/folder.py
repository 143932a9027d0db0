"""Propose targets for a folder of HLSL, from the attributes and semantics of its functions."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from dxbuild.importers.draft import STAGE_NAMES, Draft, Item
from dxbuild.importers.files import Tree
from dxbuild.importers.includes import Includes

_RAY_STAGES = "raygeneration|closesthit|anyhit|miss|intersection|callable|node"
_BY_ATTRIBUTE = {
    "lib": rf'shader\s*\(\s*"(?:{_RAY_STAGES})"',
    "hs": "patchconstantfunc",
    "ds": "domain",
    "gs": "maxvertexcount",
    "ms": "outputtopology",
    "cs": "numthreads",
}
_SIXTEEN_BITS = r"\b(?:float|u?int)16_t"
# The least shader model 6.N for each of these.
_MODELS = {
    8: r'shader\s*\(\s*"node"',
    6: r"\b(?:Resource|Sampler)DescriptorHeap\b|\[WaveSize\b",
    5: r"\bRayQuery\b|\bDispatchMesh\b|\bSetMeshOutputCounts\b|\bGeometryIndex\b",
    4: r"\bSV_ShadingRate\b",
    3: rf'shader\s*\(\s*"(?:{_RAY_STAGES})"',
    2: _SIXTEEN_BITS,
    1: r"\bSV_(?:Barycentrics|ViewID)\b",
}
_DIRECTIVE = re.compile(r"^[ \t]*#(?:.*\\\r?\n)*.*", re.M)
_ATTRIBUTE = re.compile(r"\[[^\[\]]*\]")
_FUNCTION = re.compile(r"\b(\w+)\s+(\w+)\s*\(((?:[^()]|\([^()]*\))*+)\)\s*(?::\s*(\w+)\s*)?$")
_PIXEL_OUTPUT = re.compile(r"\bSV_(?:Target|Depth)", re.I)


class _Outline(NamedTuple):
    blocks: list[tuple[str, str]]  # each {block} at the top level: what stands before it, and its content
    called: set[str]
    model: int
    sixteen_bits: bool


def from_folder(tree: Tree, sources: list[str]) -> Draft:
    draft, includes = (
        Draft("Proposed by `dxbuild init` from the HLSL in this folder."),
        Includes(tree, sources),
    )
    outline = cache(lambda name: _outline(includes.text(name)))
    reached = {source: includes.reached_from(source) for source in sources}
    included = {name for names in reached.values() for name in names[1:]}
    stems = Counter(posixpath.basename(source).casefold() for source in sources)
    for source in sources:
        outlines = [outline(name) for name in reached[source]]
        model = max(found.model for found in outlines)
        name = posixpath.basename(source) if stems[posixpath.basename(source).casefold()] == 1 else source
        name, shared = posixpath.splitext(name)[0], {"include": includes.folders}
        if any(found.sixteen_bits for found in outlines):
            shared["flags"] = ["-enable-16bit-types"]
        entries = dict(_entries(outlines, source))
        if "lib" in entries.values():
            entries = {"main": "lib"}
        for entry, stage in entries.items():
            settings = shared | {"profile": f"{stage}_6_{model}", "entry": entry}
            own = f"{name}_{entry}" if len(entries) > 1 else name
            group = STAGE_NAMES[stage] if entry == "main" else entry
            draft.items.append(Item(own, source, {"release": settings}, group=group))
        if not entries and any(re.search(r"\bexport\s", head) for head, _ in outlines[0].blocks):
            settings = shared | {"profile": f"lib_6_{max(model, 6)}"}
            draft.items.append(Item(name, source, {"release": settings}, kind="library"))
        elif not entries and source not in included:
            draft.note("no entry point was recognised in these files", source)
    return draft


def _outline(text: str) -> _Outline:
    text, blocks, depth, start, opened = _DIRECTIVE.sub("", text), [], 0, 0, 0
    for mark in re.finditer(r"[{};]", text):
        if mark[0] == "{":
            opened, depth = opened if depth else mark.end(), depth + 1
            continue
        if mark[0] == "}" and depth and not (depth := depth - 1):
            blocks.append((text[start : opened - 1][-4000:], text[opened : mark.start()]))
        start = start if depth else mark.end()
    called = {name for _, body in blocks for name in re.findall(r"\b(\w+)\s*\(", body)}
    model = next((n for n, mark in _MODELS.items() if re.search(mark, text)), 0)
    return _Outline(blocks, called, model, bool(re.search(_SIXTEEN_BITS, text)))


def _entries(outlines: list[_Outline], source: str) -> Iterator[tuple[str, str]]:
    """Yield each function that nothing calls and that has a stage. A file may get its own from a header."""
    blocks = [block for found in outlines for block in found.blocks]
    structs: dict[str, str] = {}
    for head, body in blocks:
        if struct := re.search(r"\bstruct\s+(\w+)", head):
            structs[struct[1]] = structs.get(struct[1], "") + body
    for part in (outlines[0].blocks, blocks):
        found: dict[str, str] = {}
        for head, body in part:
            function = _FUNCTION.search(_ATTRIBUTE.sub(" ", head))
            if function and not any(function[2] in outline.called for outline in outlines):
                stage = _stage(head, body, function, structs, source)
                found |= {function[2]: stage} if stage and not re.search(r"\bexport\s", head) else {}
        if found:
            yield from found.items()
            return


def _stage(head: str, body: str, function: re.Match[str], structs: dict[str, str], source: str) -> str | None:
    for stage, attribute in _BY_ATTRIBUTE.items():
        if re.search(rf"\[\s*{attribute}", head, re.I):
            return "as" if stage == "cs" and "DispatchMesh" in body else stage
    result, name, parameters, semantic = function.groups("")
    outputs = [result, semantic, *(one for one in parameters.split(",") if re.search(r"\b(in)?out\b", one))]
    words = re.findall(r"\w+", " ".join(outputs))
    written = " ".join([*words, *(structs.get(word, "") for word in words)])
    if _PIXEL_OUTPUT.search(written):
        return "ps"
    if re.search(r"\bSV_Position\b", written, re.I):
        return "vs"
    # A pixel shader may write nothing, and a vertex shader before a hull shader has no position.
    label = posixpath.splitext(posixpath.basename(source))[0] if name == "main" else name
    hint = re.search(r"^(?:[VP]S(?![A-Z]{2})|[vp]s(?=[_A-Z]))|(?:[VP]S|[_.][vp]s)$", label)
    return hint[0][-2:].lower() if hint and (name == "main" or ":" in parameters) else None
