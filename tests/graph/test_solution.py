from tests.projects import pixel

MANIFEST = """
library.main = {{ source = "main.hlsl", deps = ["{dep}"] }}
library.one.source = "one.hlsl"
library.two.source = "two.hlsl"
link.k = {{ libraries = ["main"], profile = "ps_6_6" }}
"""


def test_the_graph_is_solved_again_only_when_its_edges_change(project):
    def build():
        done = project.run(PYTHONPROFILEIMPORTTIME="1")
        assert done.returncode == 0
        return "networkx" in done.stderr, project.read("k.dxil")

    project.write("main.hlsl", 'float f(); [shader("pixel")] ' + pixel("f()"))
    project.write("one.hlsl", "export float f() { return 1; }")
    project.write("two.hlsl", "export float f() { return 2; }")
    project.manifest(MANIFEST.format(dep="one"))
    solved, first = build()
    project.write("one.hlsl", "export float f() { return 2; }")
    solved_after_edit, edited = build()
    assert (solved, solved_after_edit, edited == first) == (True, False, False)
    project.write("two.hlsl", "export float f() { return 1; }")
    project.manifest(MANIFEST.format(dep="two"))
    assert build() == (True, first)
