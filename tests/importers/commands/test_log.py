import pytest

from dxbuild.container import sign
from tests.importers.imported import commands, init, tables
from tests.projects import pixel


def imported(project, *lines, status=0, name="build.log"):
    for source in ("a", "b"):
        project.write(f"fx/{source}.hlsl", pixel())
    project.write(name, "\n".join(lines))
    return init(project, "--from", name, status=status)


def test_a_log_builds_dxcs_bytes_under_the_same_names(project, dxc):
    source = "float4 Lit() : SV_Target { return N; } float4 Dim() : SV_Target { return N * 0.5; }"
    project.write("fx/pass.fx", source)
    cases = [(entry, n) for entry in ("Lit", "Dim") for n in (1, 2)]
    lines = [
        rf"dxc fx\pass.fx /Tps_6_0 /E{e} /DN={n} /Fobin\{e}{n}.cso /Fhinc\{e}{n}.h /Vnk{e}{n}"
        for e, n in cases
    ]
    project.write("log.txt", "\r\n".join(["Building...", *lines, "Done"]).encode("utf-16"))
    assert "in place of:\n  bin, inc\n" in init(project, "--from", "log.txt")
    assert tables(project)["shader"] == {
        "pass": {
            "source": "fx/pass.fx",
            "profile": "ps_6_0",
            "entry": ["Lit", "Dim"],
            "permutations": {"N": [1, 2]},
            "output": "{entry}{N}.cso",
            "variable": "k{entry}{N}",
        }
    }
    project.build()
    assert len(project.files()) == 8
    for entry, n in cases:
        expected = dxc.compile(source.encode(), ["-T", "ps_6_0", "-E", entry, f"-DN={n}"]).data
        assert project.read(f"{entry}{n}.cso") == sign(expected)
        assert f" k{entry}{n}[]".encode() in project.read(f"{entry}{n}.h")


@pytest.mark.parametrize(
    "line",
    [
        r"dxc.exe -T ps_6_0 -I D:\ci\7\inc -Fo D:\ci\7\out\a.cso D:\ci\7\FX\A.hlsl",
        "dxc -T ps_6_0 -I /ci/7/inc -Fo /ci/7/out/a.cso /ci/7/fx/a.hlsl",
        "cd /ci/7/fx && dxc -T ps_6_0 -I ../inc -Fo a.cso a.hlsl",
        "dxc -T ps_6_0 -I ../inc -Fo a.cso a.hlsl",
        "dxc -T ps_6_0 -I ../inc -Fo a.cso ../fx/a.hlsl",
        "dxc @options.rsp fx/a.hlsl -Fo a.cso (TaskId:12)",
    ],
)
def test_paths_are_found_wherever_the_commands_ran(project, line):
    project.write("options.rsp", '-T ps_6_0\n-I "inc"\n')
    imported(project, line)
    assert commands(project) == {"a.cso": "-T ps_6_0 -E main -Iinc fx/a.hlsl"}


def test_fxc_commands_are_moved_to_dxc(project):
    project.write("old.hlsl", "float4 main(float4 a : A) : SV_Target { return a > 0 ? a : 0; }")
    said = imported(
        project,
        "FXC /NOLOGO /t ps_5_0 /Gfa /Gpp /Ni /zi /enable_unbounded_descriptor_tables /fo old.cso old.hlsl",
        "fxc /T ps_4_0_level_9_1 /Gec /Fo a.cso fx/a.hlsl",
    )
    assert "left out:\n  -Gpp, -Gfa\n" in said
    assert commands(project) == {
        "old.cso": "-T ps_6_0 -E main -Zi -Qembed_debug -HV 2018 old.hlsl",
        "a.cso": "-T ps_6_0 -E main -Gec fx/a.hlsl",
    }
    project.build()


def test_repeats_merge_and_commands_without_outputs_get_names(project):
    once = "dxc -T ps_6_0 fx/a.hlsl"
    unnamed = [f"dxc -T ps_6_0 -D G -D N={n} fx/b.hlsl" for n in (1, 2)]
    imported(project, f"{once} -Fo a.cso", f"FAILED: {once} -Fo a.cso", f"{once} -Fh a.h", *unnamed)
    project.build()
    assert project.files().keys() == {"a.cso", "a.h", "b.N-1.cso", "b.N-2.cso"}


def test_spirv_keeps_its_names(project):
    imported(
        project,
        "dxc -T ps_6_0 -O2 fx/a.hlsl -Fo out/dxil/a.dxil",
        "dxc -T ps_6_0 -O2 -spirv -DVULKAN fx/a.hlsl -Fo out/spirv/a.spv",
        "dxc -T ps_6_0 -spirv fx/b.hlsl -Fh out/b.h",
    )
    own = tables(project)["shader"]["a"]
    assert (own["formats"], own["output"]) == (["dxil", "spirv"], "{format}/{stem}{ext}")
    assert own["spirv_flags"] == ["-DVULKAN=1"]
    project.build()
    assert project.files().keys() == {"dxil/a.dxil", "spirv/a.spv", "b.spv", "b.h"}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("dxc -T ps_6_0 fx/lost.hlsl", "do not exist, and are left out: fx/lost.hlsl"),
        ("for f in *; do dxc -T ps_6_0 $f; done", "import that log: build.log:1 ($f)"),
        ("dxc @gone.rsp", "their commands are left out: gone.rsp"),
        ("dxc -T ps_6_0 -P -Fi a.i fx/a.hlsl", "do not compile a source file, and are left out: build.log:1"),
        ("fxc /T fx_5_0 fx/a.hlsl", "DXC has no profile fx_5_0"),
        ("slangc -T ps_6_0 fx/a.hlsl", "another program than dxc or fxc"),
        ("dxc -T ps_6_0 a.hlsl", "a.hlsl (fx/a.hlsl or old/a.hlsl)"),
    ],
)
def test_a_failure_names_its_cause(project, line, cause):
    project.write("old/a.hlsl", pixel())
    assert cause in imported(project, line, status=2)
    assert not (project.root / "dxbuild.toml").exists()


def test_two_commands_that_write_one_file_are_not_both_taken(project):
    said = imported(project, "dxc -T ps_6_0 fx/a.hlsl -Fo x.cso", "dxc -T ps_6_0 fx/b.hlsl -Fo x.cso")
    assert "another shader's file, and are left out:\n  fx/b.hlsl (x.cso)" in said
