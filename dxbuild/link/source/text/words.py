"""Find the words of a declaration that may name another one: not its members, semantics or attributes."""

import functools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from dxbuild.hlsl.tokens import is_word, placed_tokens


def _set(names: str) -> frozenset[str]:
    return frozenset(names.split())


# The intrinsics that write to none of their arguments, then all that a program could hide or overload.
PURE_INTRINSICS = _set("""
    abs acos all and any asdouble asfloat asfloat16 asin asint asint16 asuint16 atan atan2 ceil clamp clip cos
    cosh countbits cross ddx ddx_coarse ddx_fine ddy ddy_coarse ddy_fine degrees determinant distance dot
    dot2add dot4add_i8packed dot4add_u8packed dst exp exp2 f16tof32 f32tof16 faceforward firstbithigh
    firstbitlow floor fma fmod frac fwidth isfinite isinf isnan ldexp length lerp lit log log10 log2 mad max
    min msad4 mul normalize or pow radians rcp reflect refract reversebits round rsqrt saturate select sign
    sin sinh smoothstep sqrt step tan tanh transpose trunc NonUniformResourceIndex
""")
_INTRINSICS = PURE_INTRINSICS | _set("""
    abort asuint frexp modf printf sincos TraceRay ReportHit CallShader
    InterlockedAdd InterlockedAnd InterlockedCompareExchange InterlockedCompareExchangeFloatBitwise
    InterlockedCompareStore InterlockedCompareStoreFloatBitwise InterlockedExchange InterlockedMax
    InterlockedMin InterlockedOr InterlockedXor
    QuadAll QuadAny QuadReadAcrossDiagonal QuadReadAcrossX QuadReadAcrossY QuadReadLaneAt
    WaveActiveAllEqual WaveActiveAllTrue WaveActiveAnyTrue WaveActiveBallot WaveActiveBitAnd WaveActiveBitOr
    WaveActiveBitXor WaveActiveCountBits WaveActiveMax WaveActiveMin WaveActiveProduct WaveActiveSum
    WaveGetLaneCount WaveGetLaneIndex WaveIsFirstLane WaveMatch WaveMultiPrefixBitAnd WaveMultiPrefixBitOr
    WaveMultiPrefixBitXor WaveMultiPrefixCountBits WaveMultiPrefixProduct WaveMultiPrefixSum
    WavePrefixCountBits WavePrefixProduct WavePrefixSum WaveReadLaneAt WaveReadLaneFirst
""")
_ATTRIBUTES = _set("""
    allow_uav_condition branch call domain earlydepthstencil fastopt flatten forcecase instance loop
    maxtessfactor maxvertexcount noinline numthreads outputcontrolpoints outputtopology partitioning
    patchconstantfunc raypayload rootsignature shader unroll wavesize
""")
_RECORDS = ("struct", "class", "interface")
_BUFFERS = ("cbuffer", "tbuffer")
_CODE, _RECORD, _GLOBAL = range(3)


class Word(NamedTuple):
    text: str
    start: int  # in the declaration's text
    qualifier: str  # what stands before its `::`


class Words(NamedTuple):
    free: tuple[Word, ...]
    members: frozenset[str]  # what the declaration's structs declare


def is_intrinsic(name: str) -> bool:
    return name in _INTRINSICS


def renamed(text: str, words: Sequence[Word], names: Mapping[str, str], bare: Mapping[str, str]) -> str:
    """Replace the text's `words` that are in `names`. For an unqualified one, `bare` goes first."""
    pieces, done = [], 0
    for word in words:
        if new := (None if word.qualifier else bare.get(word.text)) or names.get(word.text):
            # A space keeps `a ? b :name` and `T<name>` from becoming other tokens.
            pieces += [text[done : word.start], " " * new.startswith(":"), new]
            done = word.start + len(word.text)
    return "".join([*pieces, text[done:]])


class _Braces:
    """A pair of braces, or the declaration as a whole, and the statement that is being read in it."""

    def __init__(self, kind: int) -> None:
        self.kind = kind
        self.words: list[tuple[Word, bool]] = []  # each with whether a member of that name would hide it
        self.members: set[str] = set()
        self.statement: list[str] = []  # without what is in brackets
        self.depth = 0  # of round and square brackets
        self.in_value = False  # after an `=`

    def follow(self, token: str) -> None:
        self.depth -= token in (")", "]")
        if not self.depth:
            self.statement.append(token)
        self.depth += token in ("(", "[")
        if token == "=" and "operator" not in self.statement[-2:]:
            self.in_value = True
        elif token == ";" or (token in (",", ")") and self.depth <= ("(" in self.statement[-1:])):
            self.in_value = self.in_value and token == ")" and "=" in self.statement
        if token == ";":
            self.statement = []

    def opens(self) -> int:
        """Return what kind of braces the statement so far would open."""
        if any(word in self.statement for word in _BUFFERS):
            return _GLOBAL
        is_record = any(word in self.statement for word in _RECORDS)
        return _RECORD if is_record and {"(", "=", "enum"}.isdisjoint(self.statement) else _CODE


@functools.lru_cache(maxsize=1 << 15)
def words_of(text: str, *, is_member: bool = False) -> Words:
    """`is_member` says that `text` stands in a struct."""
    placed = [("", 0)] * 2 + [*placed_tokens(text)] + [("", 0)] * 2
    tokens = [token for token, _ in placed]
    stack, members = [_Braces(_RECORD if is_member else _GLOBAL)], set()
    for index in range(2, len(placed) - 2):
        (token, start), here = placed[index], stack[-1]
        if token == "{":
            stack.append(_Braces(here.opens()))
        elif token == "}" and len(stack) > 1:
            stack.pop()
            members |= here.members
            stack[-1].words += [each for each in here.words if not (each[1] and each[0].text in here.members)]
            if not stack[-1].in_value:
                stack[-1].statement = []
        elif token[0] == '"' and tokens[index - 2].lower() == "patchconstantfunc":
            here.words.append((Word(token[1:-1], start + 1, ""), False))
        elif is_word(token) and _is_name(tokens, index, here):
            before, after = tokens[index - 1], tokens[index + 1]
            if _declares_member(before, after, here):
                here.members.add(token)
            else:
                qualifier = (tokens[index - 2] or "::") if before == "::" else ""
                here.words.append((Word(token, start, qualifier), before != "::" and not is_word(after)))
        if token not in "{}":
            here.follow(token)
    whole = stack[0]
    return Words(tuple(word for word, _ in whole.words), frozenset(members | whole.members))


def _is_name(tokens: Sequence[str], index: int, here: _Braces) -> bool:
    token, before, after = tokens[index], tokens[index - 1], tokens[index + 1]
    if before == "." or before in _BUFFERS:
        return False
    if here.depth and here.statement[-2:] in (["register", "("], ["packoffset", "("]):
        return False
    if before == "[" and token.lower() in _ATTRIBUTES:
        follows = tokens[index + 2]
        return not (after == "(" or is_word(follows) or (follows == "[" and here.kind != _CODE))
    if before == ":" and here.kind != _CODE and not here.in_value:
        return here.opens() == _RECORD or "enum" in here.statement  # a base, or else a semantic
    return True


def _declares_member(before: str, after: str, here: _Braces) -> bool:
    if here.kind != _RECORD or here.depth or here.in_value or after not in (";", ",", "[", ":", "=", "("):
        return False
    in_template = here.statement.count("<") > here.statement.count(">") + 2 * here.statement.count(">>")
    return not in_template and (bool(is_word(before)) or before in (">", ">>", ","))
