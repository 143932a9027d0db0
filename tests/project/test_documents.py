import pytest

from tests.project.refusals import assert_refused
from tests.projects import pixel

ROOT = """
project.manifests = ["teams/*/shaders.toml"]
defaults = { include = ["common"], defines = { V = 1 }, profile = "ps_6_0" }
config.console.defines = { CONSOLE = 1 }
shader.sky.source = "sky.hlsl"
"""
FX = "teams/fx/shaders.toml"
SHADER = '[shader.fire]\nsource = "fire.hlsl"\n'


@pytest.fixture(autouse=True)
def game(project):
    project.manifest(ROOT)
    for name in ("sky.hlsl", "teams/fx/fire.hlsl", "teams/fx/old.hlsl", "teams/ui/text.hlsl"):
        project.write(name, pixel("V"))
    project.write("teams/ui/shaders.toml", 'shader.text.source = "text.hlsl"')


def test_paths_start_at_their_own_file_and_its_settings_are_for_it_alone(project):
    project.write(
        FX,
        """
        defaults.include = [".", "../../shared", "../../../beside"]
        defaults.defines = { V = 2 }
        defaults.flags = ["-I inc"]
        config.console.defines = { FX = 1 }
        shader.fx = { source = "*.hlsl", ignore = ["old.*"] }
        """,
    )
    targets = project.load(config="console").project.targets
    assert {name: (target.source, target.defines) for name, target in targets.items()} == {
        "sky": ("sky.hlsl", {"V": "1", "CONSOLE": "1"}),
        "fx/fire": ("teams/fx/fire.hlsl", {"V": "2", "CONSOLE": "1", "FX": "1"}),
        "text": ("teams/ui/text.hlsl", {"V": "1", "CONSOLE": "1"}),
    }
    assert targets["fx/fire"].include == ("common", "teams/fx", "shared", "../beside")
    assert targets["fx/fire"].flags["dxil"] == ("-I", "teams/fx/inc")
    assert targets["text"].include == ("common",)


def test_axes_libraries_and_plugins_are_shared_by_all_files(project):
    project.write("teams/fx/mine.py", "import dxbuild\n@dxbuild.hookimpl\ndef dxbuild_output_ready(): pass")
    project.write(
        FX,
        """
        axis.KIND.fire = { source = "fire.hlsl" }
        library.noise.source = "old.hlsl"
        plugin.mine.path = "mine.py"
        """,
    )
    project.add('shader.any.axes = ["KIND"]\nlink.all = { libraries = ["noise"], profile = "lib_6_6" }')
    loaded = project.load()
    assert loaded.plan.by_target["any"][0].target.source == "teams/fx/fire.hlsl"
    assert loaded.plan.needs["all"] == ["noise"]
    assert loaded.project.plugins[0].path == "teams/fx/mine.py"


def test_an_edit_or_a_new_file_is_noticed(project):
    assert project.build().changed == {"sky.dxil", "text.dxil"}
    before = project.load()
    project.write(FX, SHADER)
    before.files.refresh(None)
    assert not before.files.listings_hold()
    assert project.build().changed == {"fire.dxil"}
    before = project.load()
    project.write(FX, SHADER + "defines = { V = 3 }")
    assert before.files.refresh(None) == {FX}
    assert project.build().ran == {"fire"}
    (project.root / FX).unlink()
    project.build()
    assert project.files().keys() == {"sky.dxil", "text.dxil"}


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        (SHADER + "entyr = 1", 3, "did you mean 'entry'"),
        (SHADER + "entry = main", 3, "quotes"),
        ('[shader.x]\nsource = [\n"fire.hlsl",\n"fier.hlsl"]', 4, "did you mean 'teams/fx/fire.hlsl'"),
        (SHADER + 'output = "sky.dxil"', 3, "would both write"),
        (SHADER + '[defaults]\nflags = ["-Fo"]', 4, "set `output`"),
        (SHADER.replace("fire]", "sky]"), 1, "already a [shader.sky], at dxbuild.toml:5"),
        (SHADER.replace("shader.fire", "library.sky"), 1, "already a shader target, at dxbuild.toml:5"),
        (SHADER + '[project]\nout = "x"', 3, "move it to dxbuild.toml"),
        (SHADER + '[config.console]\ninherits = "debug"', 4, "move it to dxbuild.toml"),
        (SHADER + "[config.consloe]", 3, "did you mean 'console'"),
        (SHADER + "[plugin.hsah]", 3, "did you mean 'hash'"),
    ],
)
def test_an_error_has_its_own_file_and_line(project, text, line, said):
    project.write(FX, text)
    assert_refused(project, line, said, FX)


def test_a_missing_file_is_an_error_in_the_root(project):
    project.manifest(ROOT.replace("shaders.toml", "*.tml"))
    assert_refused(project, 2, "no file matches")


def test_a_file_that_is_named_twice_is_read_once(project):
    project.manifest(ROOT.replace('"teams', '"**/*.toml", "teams'))
    assert project.load().project.manifests == ("teams/ui/shaders.toml",)
