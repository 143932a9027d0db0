"""Links in whole projects, built by the engine."""

import pytest

from dxbuild.container import Container, DigestState, digest_state
from dxbuild.container.edit import debug_name
from dxbuild.link.model.mangling import signature
from dxbuild.link.model.rdat_symbols import defined_functions
from tests.link.execute import execute
from tests.link.workshop import PIXEL


@pytest.fixture
def forward(project):
    project.write("surface.hlsl", f"float shade(float x); {PIXEL} {{ return shade(p.x * SCALE); }}")
    project.write("add.hlsl", "export float shade(float x) { return x + 100; }")
    project.write("square.hlsl", "export float shade(float x) { return x * x; }")
    project.manifest("""
        [library.surface]
        source = "surface.hlsl"
        permutations = { SCALE = [1, 3] }
        [library.add]
        source = "add.hlsl"
        [library.square]
        source = "square.hlsl"
        [link.forward]
        libraries = ["surface", "{MODEL}"]
        permutations = { MODEL = ["add", "square"] }
        profile = "ps_6_6"
    """)
    return project


def linked(project, built):
    """Return the bytes of each variant of `forward`, by its model and scale."""
    return {
        (output.variant["MODEL"], output.variant["SCALE"]): (project.root / output.path).read_bytes()
        for output in built.outputs
        if output.target == "forward"
    }


def test_each_library_variant_compiles_once_and_an_edit_relinks_only_its_users(forward):
    built = forward.build()
    assert (built.counts.compiled, built.counts.linked) == (4, 4)
    results = {variant: execute(data)[0] for variant, data in linked(forward, built).items()}
    assert results == {("add", "1"): 102, ("add", "3"): 106, ("square", "1"): 4, ("square", "3"): 36}
    assert {digest_state(data) for data in linked(forward, built).values()} == {DigestState.SIGNED}
    forward.write("add.hlsl", "export float shade(float x) { return x + 200; }")
    built = forward.build()
    assert (built.counts.compiled, built.counts.linked) == (1, 2)
    assert execute(linked(forward, built)["add", "3"])[0] == 206


def test_variants_with_equal_inputs_link_once(forward):
    forward.write("surface.hlsl", f"float shade(float x); {PIXEL} {{ return shade(p.x); }}")
    built = forward.build()
    assert (len(linked(forward, built)), built.counts.linked) == (4, 2)


def test_a_debug_build_writes_the_file_that_each_shader_names_and_a_map(forward, shop):
    forward.add("map = true")
    built = forward.build(config="debug")
    assert not built.diagnostics
    files = forward.files(forward.out.with_name("debug"))
    debug_file = files[debug_name(Container.parse(linked(forward, built)["square", "3"]))]
    assert "return x * x;" in shop.text(debug_file)
    assert sum(b"called by main" in data for name, data in files.items() if name.endswith(".map")) == 4


def test_a_prebuilt_library_passes_through_a_link_into_another(project, shop):
    project.write("vendor.dxil", shop.library("fog", "export float fog(float x) { return x + 1; }").data)
    project.write("main.hlsl", f"float mist(float x); {PIXEL} {{ return mist(p.x); }}")
    project.manifest("""
        [library.vendor]
        source = "vendor.dxil"
        [link.renamed]
        libraries = ["vendor"]
        profile = "lib_6_6"
        exports = { mist = "fog" }
        [library.main]
        source = "main.hlsl"
        [link.final]
        libraries = ["renamed", "main"]
        profile = "ps_6_0"
        exports = { Final = "main" }
    """)
    project.build()
    assert execute(project.read("final.dxil"), "Final")[0] == 3
    project.write("vendor.dxil", shop.library("fog", "export float fog(float x) { return x + 2; }").data)
    project.build()
    assert execute(project.read("final.dxil"), "Final")[0] == 4


def test_exports_on_a_library(project):
    project.write("rays.hlsl", '[shader("raygeneration")] void rays() {} export void helper() {}')
    project.manifest('[library.rays]\nsource = "rays.hlsl"\nexports = "entry-points"')
    project.build()
    assert list(map(signature, defined_functions(project.read("rays.dxil")))) == ["rays()"]
    project.manifest('[library.rays]\nsource = "rays.hlsl"\nexports = ["ray"]')
    assert "did you mean 'rays'?" in project.fail().text


def test_an_undefined_function_names_the_library_that_defines_it(forward):
    forward.write("fog.hlsl", "export float fog(float3 p, uint n) { return n; }")
    forward.write("add.hlsl", "float fog(float3, uint); export float shade(float x) { return fog(x, 2); }")
    forward.add('[library.weather]\nsource = "fog.hlsl"')
    text = forward.fail().text
    assert "undefined function 'fog(float3, uint)'" in text
    assert "is defined by 'weather'" in text
