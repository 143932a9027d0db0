"""Find out what a loaded compiler can do, by trying it."""

from msgspec import Struct

from dxbuild.dxc.library import Dxc

_SHADER = b"Texture2D t; SamplerState s; float4 main(float2 uv : UV) : SV_Target { return t.Sample(s, uv); }"


class Abilities(Struct, frozen=True):
    version: str
    shader_model: int  # the newest is 6.`shader_model`
    spirv: bool
    signs: bool
    defect: str = ""  # why it cannot compile a plain shader


def probe(dxc: Dxc) -> Abilities:
    _, minor, version = dxc.version()
    plain = dxc.compile(_SHADER, ["-T", "ps_6_0"])
    models = (model for model in range(minor + 1, 0, -1) if dxc.compile(_SHADER, ["-T", f"ps_6_{model}"]).ok)
    return Abilities(
        version=version,
        shader_model=next(models, 0),
        spirv=dxc.compile(_SHADER, ["-T", "ps_6_0", "-spirv"]).ok,
        signs=any(plain.data[4:20]),
        defect="" if plain.ok else " ".join(plain.log.split())[:200],
    )
