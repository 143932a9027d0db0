import json
import re

from dxbuild.container import Container
from tests.hooks.writing import add_plugin
from tests.projects import pixel


def test_the_index_has_the_hash_that_dxc_lists(project, dxc):
    project.shader("a", pixel(), "permutations = { UNUSED = [0, 1] }")
    project.build()
    original = project.read("a.UNUSED-0.dxil")
    add_plugin(project, 'def dxbuild_container_built(container): del container["HASH"]')
    project.add("[plugin.hash]")
    project.build()
    assert Container.parse(project.read("a.UNUSED-0.dxil")) == Container.parse(original)
    listed = re.search(r"shader hash: (\w+)", dxc.disassemble(original).data.decode())[1]
    index = json.loads(project.read("shader-hashes.json"))["shaders"]
    assert [shader["variant"] for shader in index[listed]] == [{"UNUSED": "0"}, {"UNUSED": "1"}]


def test_the_index_names_a_pdb_only_if_it_was_written(project):
    project.shader("direct", pixel(2), 'flags = ["-Zi"]')
    project.write("lib.hlsl", '[shader("pixel")] ' + pixel())
    project.add('[library.lib]\nsource = "lib.hlsl"\n[link.linked]\nlibraries = ["lib"]\nprofile = "ps_6_6"')
    project.add("[plugin.hash]")
    project.build()
    index = json.loads(project.read("shader-hashes.json"))["shaders"]
    pdbs = {shader["target"]: shader["pdb"] for shaders in index.values() for shader in shaders}
    assert pdbs["linked"] is None
    assert project.read(pdbs["direct"]).startswith(b"Microsoft C/C++ MSF")
