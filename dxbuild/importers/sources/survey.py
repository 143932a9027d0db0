"""Read a source's entry points and needs from its text, by the attributes and semantics of its functions.

The text is usually preprocessed. Nothing here is parsed in full, so the result is a proposal.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from dxbuild.hlsl.tokens import MARKED_FILE
from dxbuild.importers.draft import STAGE_NAMES, stem_of


class Findings(Struct, frozen=True):
    """What one source offers and needs."""

    entries: dict[str, str] = {}  # the stage of each entry point; "lib" for one that only a library can hold
    own: list[str] = []  # the entry points that stand in the source itself, not in a header
    unclear: list[str] = []  # functions of the source that look like entry points, but of no certain stage
    exports: bool = False
    model: int = 0  # the least N of shader model 6.N
    sixteen_bits: bool = False
    for_dxc: bool = False  # it uses something that FXC does not have
    fault: str = ""  # why it could not be preprocessed

    @property
    def meant(self) -> dict[str, str]:
        """The entry points that the source is there for: its own, or else a header's `main`, or else all."""
        names = self.own or (["main"] if "main" in self.entries else self.entries)
        return {name: self.entries[name] for name in names}

    def with_entries_of(self, other: "Findings") -> "Findings":
        """Add the entry points that the same source has with other macros."""
        own = list(dict.fromkeys([*self.own, *other.own]))
        return replace(self, entries=other.entries | self.entries, own=own)


class Request(NamedTuple):
    source: str
    arguments: tuple[str, ...]  # for the preprocessor


# Preprocesses each source with DXC, and examines it. The command line supplies this.
Survey = Callable[[Sequence[Request]], list[Findings]]

_BY_ATTRIBUTE = {
    "lib": r'shader\s*\(\s*"(?:raygeneration|closesthit|anyhit|miss|intersection|callable|node)"',
    "hs": "patchconstantfunc",
    "ds": "domain",
    "gs": "maxvertexcount",
    "ms": "outputtopology",
    "cs": "numthreads",
    **{stage: rf'shader\s*\(\s*"{STAGE_NAMES[stage]}"' for stage in ("vs", "ps")},
}
_SIXTEEN_BITS = re.compile(r"(?:float|u?int)16_t(?:\d(?:x\d)?)?")
# Words that need shader model 6.N.
_WORDS_BY_MODEL = {
    9: "HitObject MaybeReorderThread",
    8: "NodeLaunch SV_StartVertexLocation SV_StartInstanceLocation SampleCmpGrad SampleCmpBias",
    7: "QuadAny QuadAll SampleCmpLevel GatherRaw RWTexture2DMS RWTexture2DMSArray",
    6: "ResourceDescriptorHeap SamplerDescriptorHeap WaveSize IsHelperLane InterlockedAdd64 pack_u8 pack_s8",
    5: "RayQuery DispatchMesh SetMeshOutputCounts GeometryIndex WaveMatch FeedbackTexture2D",
    4: "SV_ShadingRate dot2add dot4add_u8packed dot4add_i8packed",
    1: "SV_Barycentrics SV_ViewID GetAttributeAtVertex",
}
_MODEL_OF = {word: model for model, words in _WORDS_BY_MODEL.items() for word in words.split()}
_NOT_IN_FXC = {"template", "operator", "uint64_t", "int64_t", "WaveGetLaneIndex", "WaveReadLaneFirst"}
_CALLS_NOT_IN_FXC = {"select", "and", "or"}

_DIRECTIVE = re.compile(r"^[ \t]*#(?:.*\\\r?\n)*.*", re.M)
_MARK = re.compile(r'[{};]|"(?:\\.|[^"\\\n])*"|\0(\d)')
_ATTRIBUTE = re.compile(r"\[[^\[\]]*\]")
_FUNCTION = re.compile(
    r"(\w+)(?:\s*<[^<>]*>\s*|\s+)(\w+)\s*\(((?:[^()]|\([^()]*\))*+)\)\s*(?::\s*(\w+)\s*)?$"
)
_STRUCT = re.compile(r"\bstruct\s+(\w+)(.*)", re.S)
# An effect's technique names its shaders, as in CompileShader(ps_4_0, Shade()) or compile ps_2_0 Shade().
_TECHNIQUE = re.compile(r"\btechnique(?:1[01])?\b")
_COMPILED = re.compile(r"(?:CompileShader\s*\(|compile\s)\s*([vpghdc]s)_\w+[\s,]+(\w+)")
_STAGE_IN_NAME = re.compile(
    r"(?<![A-Z])([VP]S)(?![A-Z]{2})|([VP]S)$|(?:^|[_.])([vp]s)(?![a-z])|(?i:(vert|pixel|frag))"
)
_LONGEST_HEAD = 4000


class _Block(NamedTuple):
    """A {block} at the top level."""

    head: str  # what stands before it
    body: str
    own: bool  # it is in the source itself


def examine(text: str, source: str) -> Findings:
    """`text` has no comments. Its #line directives, if it has any, tell the source from its headers."""
    blocks = [block for block in _blocks(_without_directives(text)) if not _TECHNIQUE.search(block.head)]
    words = set(re.findall(r"\w+", " ".join(set(text.splitlines()))))
    called = set(re.findall(r"\b(\w+)\s*\(", " ".join(block.body for block in blocks)))
    if "patchconstantfunc" in words:
        called.update(re.findall(r'patchconstantfunc\s*\(\s*"(\w+)"', text))
    in_techniques = {name: stage for stage, name in _COMPILED.findall(text)} if "pass" in words else {}
    structs = _Structs(blocks)
    entries, own, unclear, defined, exports = {}, [], [], set(), False
    for block, function in _functions(blocks):
        name = function[2]
        defined.add(name)
        if re.search(r"\bexport\s", block.head):
            exports |= block.own
        elif name in called and name not in in_techniques:
            continue
        elif stage := in_techniques.get(name) or _stage(block, function, structs, source):
            entries[name] = stage
            if block.own:
                own.append(name)
        elif name == "main" or (block.own and structs.has_semantics(function)):
            unclear.append(name)
    sixteen_bits = any(map(_SIXTEEN_BITS.fullmatch, words))
    model = max(
        _model(text, words - defined), 3 if "lib" in entries.values() else 0, 2 if sixteen_bits else 0
    )
    for_dxc = bool(model or words & _NOT_IN_FXC or (called - defined) & _CALLS_NOT_IN_FXC)
    return Findings(entries, own, unclear, exports, model, sixteen_bits, for_dxc)


def _model(text: str, words: set[str]) -> int:
    models = [_MODEL_OF.get(word, 0) for word in words]
    if "node" in words and re.search(r'\[\s*shader\s*\(\s*"node"', text, re.I):
        models.append(9 if re.search(r'NodeLaunch\s*\(\s*"mesh"', text, re.I) else 8)
    return max(models, default=0)


def _functions(blocks: list[_Block]) -> Iterator[tuple[_Block, re.Match[str]]]:
    """Yield each function with its result, name, parameters and semantic."""
    for block in blocks:
        if "(" in block.head and (function := _FUNCTION.search(_ATTRIBUTE.sub(" ", block.head))):
            yield block, function


def _without_directives(text: str) -> str:
    """Put a NUL in place of each #line, followed by 1 where the source itself resumes and 0 elsewhere."""
    first = MARKED_FILE.search(text)

    def mark(directive: re.Match[str]) -> str:
        line = MARKED_FILE.match(directive[0])
        return f"\0{int(line[1] == first[1])} " if line and first else ""

    return _DIRECTIVE.sub(mark, text)


def _blocks(text: str) -> Iterator[_Block]:
    depth, start, opened, own = 0, 0, 0, True
    for mark in _MARK.finditer(text):
        if mark[1]:
            own = mark[1] == "1"
        elif mark[0] == "{":
            if depth == 0:
                opened = mark.start()
            depth += 1
        elif mark[0] == "}" and depth > 1:
            depth -= 1
        elif mark[0] == "}" and depth == 1:
            head = re.sub(r"\0\d", "", text[start:opened][-_LONGEST_HEAD:])
            yield _Block(head, text[opened + 1 : mark.start()], own)
            depth, start = 0, mark.end()
        elif mark[0] == ";" and depth == 0:
            start = mark.end()


class _Structs:
    """The text of each struct, in which to look for semantics."""

    def __init__(self, blocks: list[_Block]) -> None:
        self._texts: dict[str, str] = {}
        for block in blocks:
            if struct := _STRUCT.search(block.head):
                self._texts[struct[1]] = f"{self._texts.get(struct[1], '')} {struct[2]} {block.body}"

    def semantics(self, declaration: str) -> set[str]:
        """Return the semantics in a declaration and in the structs that it names, in lower case."""
        texts, seen = [declaration], set[str]()
        for text in texts:
            named = (self._texts.keys() & re.findall(r"\w+", text)) - seen
            seen |= named
            # The body of a method names types that are no members.
            texts += [re.sub(r"[^;{}]*\{(?s:.*)\}", "", self._texts[name]) for name in named]
        return {name.lower() for text in texts for name in re.findall(r"(?<!:):\s*([A-Za-z_]\w*)", text)}

    def has_semantics(self, function: re.Match[str]) -> bool:
        """Say whether the pipeline could call this: all that it takes and gives has a semantic."""
        inputs, outputs = _signature(function)
        values = [each for each in (*inputs, *outputs) if each != "void"]
        return bool(values) and all(map(self.semantics, values))


def _signature(function: re.Match[str]) -> tuple[list[str], list[str]]:
    """Return the declarations of what a function takes from the pipeline, and of what it gives."""
    result, _, written, semantic = function.groups("")
    parameters = [
        one for one in re.sub(r"<[^<>]*>", " ", written).split(",") if one.strip() not in ("", "void")
    ]
    inputs = [one for one in parameters if not re.search(r"\b(?:out|uniform)\b", one)]
    outputs = [one for one in parameters if re.search(r"\b(?:in)?out\b", one)]
    return inputs, [f"{result} : {semantic}" if semantic else result, *outputs]


def _stage(block: _Block, function: re.Match[str], structs: _Structs, source: str) -> str | None:
    for stage, attribute in _BY_ATTRIBUTE.items() if "[" in block.head else ():
        if re.search(rf"\[\s*{attribute}", block.head, re.I):
            return "as" if stage == "cs" and "DispatchMesh" in block.body else stage
    name = function[2]
    if name != "main" and not structs.has_semantics(function):
        return None
    inputs, outputs = (structs.semantics(" ; ".join(side)) for side in _signature(function))
    if any(
        semantic.startswith(("sv_target", "sv_depth", "sv_stencilref", "sv_coverage")) for semantic in outputs
    ):
        return "ps"
    if "sv_position" in outputs or "sv_vertexid" in inputs:
        return "vs"
    # A pixel shader may write nothing, and a vertex shader before a hull shader has no position.
    if hint := _STAGE_IN_NAME.search(stem_of(source) if name == "main" else name):
        return "vs" if hint[hint.lastindex or 0][0] in "Vv" else "ps"
    return "ps" if name == "main" and not outputs else None
