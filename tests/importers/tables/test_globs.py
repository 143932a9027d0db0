import pytest

from dxbuild.files.tracked import TrackedFiles
from dxbuild.importers.tables.globs import source_keys


@pytest.mark.parametrize(
    ("stems", "written"),
    [
        (["BlurPS", "FXAAPS", "SkyPS"], "*PS.hlsl"),
        (["blur_ps", "fog_ps", "sky_ps"], "*_ps.hlsl"),
        (["blur.frag", "fog.frag", "sky.frag"], "*.frag.hlsl"),
        (["litPS_a", "litPS_b", "skyPS_c"], "*PS_*.hlsl"),
        (["FogBs", "LitBs", "SkyBs"], ["FogBs.hlsl", "LitBs.hlsl", "SkyBs.hlsl"]),
        (["Chips", "Maps", "Mips"], ["Chips.hlsl", "Maps.hlsl", "Mips.hlsl"]),
        (["a_low", "b_low", "c_low"], ["a_low.hlsl", "b_low.hlsl", "c_low.hlsl"]),
    ],
)
def test_only_the_name_of_the_stage_makes_a_glob(project, stems, written):
    sources = [f"{stem}.hlsl" for stem in stems]
    for name in [*sources, "Other.hlsl"]:
        project.write(name, "")
    assert source_keys(sources, "ps", TrackedFiles(str(project.root.resolve()))) == {"source": written}
