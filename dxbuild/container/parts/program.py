"""DXIL, ILDB and STAT: a `DxilProgramHeader`, then LLVM bitcode."""

from typing import Annotated

from msgspec import field

from dxbuild.container.envelope import MAGIC
from dxbuild.container.parts.fields import U8, U32, Bytes, Int, Names
from dxbuild.container.parts.layout import At, Dumped, Reader, Record, pack, padded
from dxbuild.errors import ContainerError

STAGES = """Pixel Vertex Geometry Hull Domain Compute Library RayGeneration Intersection AnyHit ClosestHit
    Miss Callable Mesh Amplification Node"""
_PREFIXES = {"Library": "lib", "Node": "lib"} | {
    stage: stage[0].lower() + "s" for stage in (*STAGES.split()[:6], "Mesh", "Amplification")
}
_KIND = Names(16, STAGES, dumped_as_number=True)
_BITCODE_MAGIC = b"BC\xc0\xde"
_HEADER_SIZE = 24
_OFFSETS_FROM = 8
_USUAL_OFFSET = _HEADER_SIZE - _OFFSETS_FROM
_LARGEST_OFFSET = 1 << 16
_OFFLINE = 15


class Program(Record, kw_only=True):
    """`size` is the whole part's, in words. It and `bitcode_size` are recomputed on encoding."""

    minor_version: Annotated[int, Int(4)]
    major_version: Annotated[int, Int(4)]
    shader_kind: Annotated[str, _KIND, At(2)]
    size: U32 = 0
    magic: Annotated[bytes, Bytes(4), Dumped.NEVER] = b"DXIL"
    dxil_minor_version: U8 = field(name="DXILMinorVersion")
    dxil_major_version: U8 = field(name="DXILMajorVersion")
    bitcode_offset: Annotated[U32, At(16), Dumped.APART] = _USUAL_OFFSET
    bitcode_size: U32 = field(name="DXILSize", default=0)
    bitcode: Annotated[bytes, Bytes()] = field(name="DXIL", default=b"")

    @property
    def profile(self) -> str:
        """The target as DXC spells it, such as `ps_6_0` or `lib_6_x`."""
        minor = "x" if self.minor_version == _OFFLINE else self.minor_version
        return f"{_PREFIXES.get(self.shader_kind, self.shader_kind)}_{self.major_version}_{minor}"


def stage_of(data: bytes) -> str:
    """Return the shader kind alone, which even a damaged part has."""
    return _KIND.decode(int.from_bytes(data[2:4], "little"))


def is_bare(data: bytes) -> bool:
    """Whether a file holds bitcode, or one of these parts, with no container around it."""
    is_part = data[_OFFSETS_FROM : _OFFSETS_FROM + 4] == b"DXIL" and b"\0" in data[:_OFFSETS_FROM]
    return data.startswith(_BITCODE_MAGIC) or (is_part and not data.startswith(MAGIC))


def bitcode_of(bare: bytes) -> bytes:
    return bare if bare.startswith(_BITCODE_MAGIC) else decode(bare).bitcode


def decode(data: bytes, part: str = "DXIL") -> Program:
    reader = Reader(part, data)
    program = reader.record(Program, _HEADER_SIZE)
    if program.magic != b"DXIL":
        raise reader.fail(f"the program header holds {program.magic!r}, not b'DXIL'", _OFFSETS_FROM)
    program.bitcode = reader.seek(_OFFSETS_FROM + program.bitcode_offset).read(
        program.bitcode_size, "the bitcode"
    )
    return program


def encode(program: Program) -> bytes:
    if not _USUAL_OFFSET <= program.bitcode_offset <= _LARGEST_OFFSET:
        raise ContainerError(f"BitcodeOffset cannot be {program.bitcode_offset}", remedy="remove it")
    body = padded(bytes(program.bitcode_offset - _USUAL_OFFSET) + program.bitcode)
    header = pack(
        program,
        size=(_HEADER_SIZE + len(body)) // 4,
        bitcode_size=len(program.bitcode),
    )
    return header + body
