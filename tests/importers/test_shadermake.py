import subprocess
import sys
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dxbuild.cli.shadermake.workspace import make_workspace
from dxbuild.engine.steps.commands import arguments
from dxbuild.errors import ManifestError
from dxbuild.files.tracked import TrackedFiles
from dxbuild.importers.shadermake import names
from dxbuild.importers.shadermake.compiles import Config
from dxbuild.importers.shadermake.config import Remarks, read_config
from dxbuild.importers.shadermake.options import GLOBAL, Given
from tests.importers.imported import commands, init, tables
from tests.projects import pixel
from tests.tools import need


def config_of(project, text, *words):
    for name in ("a.hlsl", "sub/b.x.hlsl", "my dir/c.hlsl"):
        project.write(f"src/{name}", pixel())
    project.write("src/list.cfg", text)
    files = TrackedFiles(str(project.root.resolve()))
    return Config(files, "src/list.cfg", Given(words, GLOBAL)), files


def listed(project, text, *words):
    return [(own.name, own.key) for own in config_of(project, text, *words)[0].compiles()]


def test_the_leftmost_group_varies_slowest_and_pieces_may_be_empty(project):
    keys = [key for _, key in listed(project, "a.hlsl -T ps -D C -D B={0,1} -D A={x,}")]
    assert keys == ["A=x B=0 C", "A= B=0 C", "A=x B=1 C", "A= B=1 C"]


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("sub/b.x.hlsl -T ps -E go -s _lo", "sub/b.x_go_lo"),
        ("sub\\b.x.hlsl -Tps --output=deep/er", "deep/er/b.x"),
        ("../src/a.hlsl -T ps", "src/a"),
        ('"my dir/c.hlsl"\t-T   ps // a comment with {braces', "my dir/c"),
        ("\ufeffA.hlsl -T ps\r\n", "A"),
        ('"ROOT/src/sub/b.x.hlsl" -T ps', "b.x"),
    ],
)
def test_output_names(project, line, name):
    assert listed(project, line.replace("ROOT", str(project.root))) == [(name, "")]


@pytest.mark.parametrize(("words", "kept"), [([], "ac"), (["-DX"], "bd"), (["-DX=1"], "ac")])
def test_conditions(project, words, kept):
    text = "#ifdef X\n@b\n#if 0\n@e\n#else\n@d\n#endif\n#else\n@a\n#if 1\n@c\n#endif\n#endif\n#endif"
    config, _ = config_of(project, text.replace("@", "a.hlsl -T ps -D "), *words)
    assert "".join(own.key for own in config.compiles()) == kept
    assert [line for line, _ in config.remarks.warnings] == [14]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("a.hlsl -T {vs,ps}", "would both write 'a'"),
        ("a.hlsl", "no stage"),
        ("a.hlsl -T ps_6_0", "not a stage"),
        ("a.hlsl -T ps stray", "'stray' is not an option"),
        ("a.hlsl -T ps -D A={0,1", "has no '}'"),
        ("absent.hlsl -T ps", "no file 'src/absent.hlsl'"),
        ("a.hlsl -T ps -o ../up", "leads out of the output folder"),
        ("#ifndef X", "unknown directive"),
        ("a.hlsl -T ps" + " -D A={0,1}" * 60, "more than 250,000"),
    ],
)
def test_a_wrong_line_is_named(project, line, cause):
    with pytest.raises(ManifestError, match=cause) as raised:
        listed(project, f"// first\n{line}")
    assert (raised.value.file, raised.value.line) == ("src/list.cfg", 2)


@given(
    st.lists(st.sampled_from([*'{},"\n -=/', "a", "-T ps ", "-D", "#else", "#if 0", "--no-x"])).map("".join)
)
def test_any_config_is_read_or_refused(text):
    with suppress(ManifestError):
        for line in read_config(text.encode(), "list.cfg", [], Remarks([], [])):
            assert line.given["profile"] == "ps"


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (
            "-O0 --WX --allResourcesBound --matrixRowMajor --hlsl2021 --embedPDB --stripReflection -X-Ges",
            "-T ps_6_5 -E main -Od -enable-16bit-types -WX -all_resources_bound -Zpr -HV 2021 -Zi -Zsb "
            "-Qembed_debug -Qstrip_reflect -Ges -Gfa -DL=1",
        ),
        (
            "-m6_0 -O 9 -D L=2 -D G -I inc -X-Zi",
            "-T ps_6_0 -E main -O3 -Zi -Gfa -Qembed_debug -Isrc/inc -DL=2 -DG=1",
        ),
        (
            "-pSPIRV -m6_1 --sRegShift 0x10 --tRegShift 010 --vulkanMemoryLayout dx --spirvExt E",
            "-T ps_6_1 -E main -spirv "
            + "".join(
                f"-fvk-s-shift 16 {n} -fvk-t-shift 8 {n} -fvk-b-shift 300 {n} -fvk-u-shift 400 {n} "
                for n in range(8)
            )
            + "-O3 -fspv-target-env=vulkan1.3 -fvk-use-dx-layout -fspv-extension=SPV_EXT_descriptor_indexing "
            "-fspv-extension=KHR -fspv-extension=E -fvk-invert-y -DL=1",
        ),
    ],
)
def test_dxc_gets_shadermakes_arguments(project, words, expected):
    line = 'a.hlsl -T ps -D L --compilerOptionsDXIL "-Gfa" --compilerOptionsSPIRV -fvk-invert-y'
    (step,) = make_workspace(*config_of(project, line, "-b", *words.split()), "out").plan.steps.values()
    assert " ".join(arguments(step)) == expected


def test_hashes_are_the_known_ones():
    assert names.fnv1a(b"foobar") == 0x85944171F73967E8  # from the FNV test suite
    if sys.platform != "win32":
        assert names.permutation_name("s", "A=x B=0 C") == "s_89E73455"  # from a run of ShaderMake


@pytest.mark.linux
def test_the_hash_is_libstdcxxs_at_every_length(project):
    code = """#include <cstdio>
    #include <bits/functional_hash.h>
    int main() { for (int n = 0; n < 20; n++)
        printf("%zu ", std::_Hash_impl::hash("A=1 B=\\xc3\\xa9 CDEFGHIJKLM", n)); }"""
    program = project.root / "hash"
    subprocess.run([need("g++"), project.write("hash.cpp", code), "-o", program], check=True)
    expected = list(map(int, subprocess.check_output([program]).split()))
    assert [names.murmur("A=1 B=é CDEFGHIJKLM".encode()[:n]) for n in range(20)] == expected


@pytest.mark.parametrize(
    "text",
    [
        "a.hlsl -T ps -D A={0,1} -D N=256 -D T={float4,007}\nsub/b.x.hlsl -T ps -E {x,y} -O1 -m 6_0",
        "a.hlsl -T ps\na.hlsl -T ps -D A={1,2}",
        "a.hlsl -T ps -D A=0 -D B={0,1}\na.hlsl -T ps -D A=1 -D B=0\na.hlsl -T ps -D A=2 -O2",
        'a.hlsl -T ps -D {A,B}={0,1}\n"my dir/c.hlsl" -T ps -D "Q=a b" -D E=',
    ],
)
def test_an_import_compiles_what_the_config_did(project, text):
    def normal(command):
        return sorted(word for word in command.split() if word != "-O3")

    words = ["-D", "G", "-I", "inc", "--hlsl2021", "-b"]
    steps = make_workspace(*config_of(project, text, *words), "out").plan.steps.values()
    expected = [" ".join([*arguments(step), step.target.source]) for step in steps]
    init(project, "--from", "src/list.cfg", *words)
    assert sorted(map(normal, commands(project).values())) == sorted(map(normal, expected))


def test_an_import_keeps_names_and_says_what_it_cannot(project):
    text = "sub/b.x.hlsl -T ps --compilerOptionsSPIRV -x\n#ifdef X\n#endif\na.hlsl -T ps -D A={0,1}"
    config_of(project, text)
    project.write("src/a.hlsl", pixel("K", "engine/k.h"))
    project.write("include/engine/k.h", "#define K 1\n")
    said = init(project, "--from", "src/list.cfg", "--", "-H", "-X", "-Zpr", "--outputExt", ".bin")
    for note in ("inferred:\n  include", "keeps hashes and blobs", "left out:\n  line 1", "line 2: #ifdef X"):
        assert note in said
    project.build()
    assert b" g_b_x_dxil[]" in project.read("sub/b.x.bin.h")
    assert {"sub/b.x.bin", "a.A-0.bin", "a.A-1.bin"} < project.files().keys()


def test_entry_points_without_defines_share_a_table_and_keep_their_names(project):
    config_of(project, "sub/b.x.hlsl -T vs -E place\nsub/b.x.hlsl -T ps -E {lit,dim}")
    init(project, "--from", "src/list.cfg")
    assert tables(project)["shader"]["sub/b.x"]["entry"] == {
        "place": "vs_6_5",
        "lit": "ps_6_5",
        "dim": "ps_6_5",
    }
    assert commands(project).keys() == {"sub/b.x_place.dxil", "sub/b.x_lit.dxil", "sub/b.x_dim.dxil"}
