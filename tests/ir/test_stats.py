import re

import pytest

from dxbuild.errors import ContainerError
from dxbuild.ir.stats import KINDS, instruction_counts
from tests.container.samples import SAMPLES, compiled

SOURCE = """Texture2D<float> map; SamplerState nearest; RWByteAddressBuffer sink; float scale;
    float main(float2 uv : UV) : SV_Target {
        float texel = map.Sample(nearest, uv);
        [branch] if (texel > scale) sink.Store(0, 1);
        return sqrt(WaveActiveSum(texel));
    }"""


@pytest.mark.parametrize("arguments", [[], ["-Zi", "-Qembed_debug"]])
def test_each_kind(dxc, arguments):
    counts = instruction_counts(compiled(dxc, SOURCE, "ps_6_0", *arguments))
    assert {kind: counts[kind] for kind in KINDS[:5]} == {
        "arithmetic": 2,
        "texture": 1,
        "memory": 2,
        "wave": 1,
        "branch": 2,
    }


@pytest.mark.parametrize("name", ["ps_resources", "cs_wave", "lib_raytracing", "ps_16bit"])
def test_the_total_is_the_length_of_dxcs_listing(dxc, name):
    listing = dxc.disassemble(SAMPLES[name]).data.decode()
    instructions = re.findall(r"^  (?!call void @llvm\.)[%a-z].*", listing, re.M)
    assert instruction_counts(SAMPLES[name])["total"] == len(instructions)


def test_a_root_signature_has_no_instructions():
    with pytest.raises(ContainerError, match="no DXIL part"):
        instruction_counts(SAMPLES["rootsig_1_1"])
