"""Finding a plugin's code, and refusing what would not work."""

import sys

import pytest

from dxbuild.errors import ManifestError
from tests.hooks.writing import add_plugin

MARK = "import dxbuild\n@dxbuild.hookimpl\n"
USES_UTIL = """
    import util
    def dxbuild_output_ready(step):
        from parts import inner
        step.emit(f"{util.NAME}.txt", inner.TEXT)
"""


@pytest.mark.parametrize(
    ("code", "complaint", "line"),
    [
        ("x = 1\ndef f(:", "cannot be loaded: invalid syntax", 2),
        ("\nimport no_such_module", "No module named 'no_such_module'", 2),
        ("import sys\nsys.exit(3)", "cannot be loaded: SystemExit: 3", 2),
        (MARK + "def dxbuild_colect(build): pass", "no hook 'dxbuild_colect'", 2),
        (MARK + "def dxbuild_collect(step): pass", "has no argument 'step'", 2),
        (MARK + "def dxbuild_collect(build, options=None): pass", "would not be given 'options'", 2),
        (MARK + "def dxbuild_collect(build): yield", "not a plain function", 2),
        (MARK + "async def dxbuild_collect(build): pass", "not a plain function", 2),
        ("def dxbuild_collect(build): pass", "dxbuild_collect is not marked", None),
        ("", "has no hooks", None),
        (MARK + "def dxbuild_options(): return dict", "did not return a dataclass", None),
        (MARK + "def dxbuild_options(): pass", "did not return a dataclass", None),
    ],
)
def test_a_faulty_plugin_is_refused_with_its_name_and_place(project, code, complaint, line):
    project.write("p.py", code)
    project.manifest('[plugin.mine]\npath = "p.py"')
    with pytest.raises(ManifestError, match=f"plugin 'mine'.*{complaint}") as caught:
        project.load()
    assert caught.value.file.endswith("p.py" if line else "dxbuild.toml")
    assert caught.value.line == (line or 1)


@pytest.mark.parametrize(
    ("table", "complaint"),
    [
        ("[plugin.pak]", "did you mean 'pack'"),
        ("[plugin._c]", "unknown plugin '_c'"),
        ('[plugin.p]\npath = "gone.py"', "there is no file 'gone.py'"),
        ('[plugin.pack]\ntargets = ["skye"]', "did you mean 'sky'"),
        ('[plugin.pack]\nconfigs = ["relase"]', "did you mean 'release'"),
    ],
)
def test_a_wrong_table_is_refused(project, table, complaint):
    project.shader("sky")
    project.add(table)
    with pytest.raises(ManifestError) as caught:
        project.load()
    assert complaint in f"{caught.value.message} {caught.value.remedy}"
    assert caught.value.line >= 5


def test_each_plugin_has_its_own_neighbours_and_follows_their_edits(project):
    project.shader("a")
    for name in ("one", "two"):
        add_plugin(project, USES_UTIL, name=name, folder=name)
        project.write(f"{name}/util.py", f"NAME = '{name}'")
        project.write(f"{name}/parts/inner.py", "from .deep import *")
        project.write(f"{name}/parts/deep.py", f"TEXT = '{name} 1'")
    project.build()
    project.write("two/parts/deep.py", "TEXT = 'two 2'")
    assert project.build().ran == set()
    assert (project.read("one.txt"), project.read("two.txt")) == (b"one 1", b"two 2")
    assert "util" not in sys.modules
    assert not list(project.root.rglob("__pycache__"))


@pytest.mark.parametrize("code", ["\n1 / 0", "\ndef f(:"])
def test_a_fault_in_a_neighbour_is_shown_there(project, code):
    add_plugin(project, "import util")
    project.write("tools/util.py", code)
    with pytest.raises(ManifestError, match="plugin 'p' cannot be loaded") as caught:
        project.load()
    assert caught.value.file.endswith("util.py")
    assert caught.value.line == 2


def test_a_plugin_as_notepad_saves_it_loads_or_gets_the_cause(project):
    code = MARK + "def dxbuild_collect(): pass  # größe\r\n"
    project.manifest("[plugin.p]\npath = 'tools\\p.py'")
    project.write("tools/p.py", code.encode("utf-8-sig"))
    assert project.load().plugins[0].hooks == {"dxbuild_collect"}
    project.write("tools/p.py", code.encode("utf-16"))
    with pytest.raises(ManifestError, match="plugin 'p' is not UTF-8"):
        project.load()


def test_what_a_plugin_prints_stays_out_of_json(project):
    project.shader("a")
    add_plugin(project, "print('loading')\ndef dxbuild_output_ready(): print('running')")
    result = project.run("--json")
    assert result.stdout.startswith('{"ok":')
    assert result.stdout.count("\n") == 1
    assert result.stderr.split()[:2] == ["loading", "running"]
