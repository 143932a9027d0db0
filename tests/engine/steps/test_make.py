"""What a step's record has to cover, beyond the bytes of its shader."""

from tests.projects import pixel

HEAD = "import pathlib, dxbuild\n"


def test_a_save_between_two_hooks_of_a_step_is_made_good_by_the_next_build(project):
    project.write("data.txt", "old")
    project.write(
        "p.py",
        HEAD
        + """@dxbuild.hookimpl
def dxbuild_transform(step):
    step.emit("first.txt", step.read("data.txt"))
@dxbuild.hookimpl
def dxbuild_container_built():
    with open(pathlib.Path(__file__).with_name("data.txt"), "w") as file:
        file.write("new")
@dxbuild.hookimpl
def dxbuild_output_ready(step):
    step.emit("last.txt", step.read("data.txt"))
""",
    )
    project.manifest('plugin.p.path = "p.py"\n')
    project.shader("a")
    project.build()
    assert (project.read("first.txt"), project.read("last.txt")) == (b"old", b"new")
    project.build()
    assert project.read("first.txt") == b"new"


def test_a_hook_that_takes_all_fields_at_once_shares_its_result_with_no_other_step(project):
    hook = "@dxbuild.hookimpl\ndef dxbuild_inspect(step): step.emit_as('{path}.txt', vars(step)['target'])"
    project.write("p.py", HEAD + hook)
    project.manifest('plugin.p.path = "p.py"\n')
    project.shader("a")
    project.shader("b")
    project.build()
    assert (project.read("a.txt"), project.read("b.txt")) == (b"a", b"b")


def test_a_link_map_follows_an_edit_that_leaves_the_shader_as_it_was(project):
    project.write("l.hlsl", '[shader("pixel")] ' + pixel())
    project.manifest("""
        library.l.source = "l.hlsl"
        link.k = { libraries = ["l"], profile = "ps_6_6", method = "source", map = true }
    """)
    project.build()
    project.write("l.hlsl", '[shader("pixel")] ' + pixel() + "export float extra() { return 1; }")
    assert project.build().changed == set()
    assert b"extra()" in project.read("k.map")
