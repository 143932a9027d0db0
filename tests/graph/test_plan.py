import pytest

from dxbuild.errors import ManifestError, UsageError


def plan_of(project, **tables):
    """Each keyword is KIND_NAME, with the table's other lines as its value."""
    project.write("a.hlsl", "//")
    project.manifest('[defaults]\nprofile = "ps_6_6"\n')
    for key, lines in tables.items():
        kind, name = key.split("_", 1)
        source = "" if kind == "link" else 'source = "a.hlsl"'
        project.add(f'[{kind}."{name}"]\n{source}\n{lines}')
    return project.load().plan


def refusal(project, **tables):
    with pytest.raises(ManifestError) as caught:
        plan_of(project, **tables)
    assert caught.value.line
    return f"{caught.value.message} {caught.value.remedy}"


def inputs(plan, target):
    return {
        step.name: [library.name for library in step.needed("library")] for step in plan.by_target[target]
    }


def test_variants_follow_the_axes_less_the_exclusions(project):
    plan = plan_of(
        project,
        shader_a='permutations = { R = [3, "x/y"], H = [false, true] }\nexclude = [{ R = 3, H = true }]',
    )
    assert {name: step.variant for name, step in plan.steps.items()} == {
        "a.R-3.dxil": {"R": "3"},
        "a.R-x_2Fy.dxil": {"R": "x/y"},
        "a.R-x_2Fy.H-1.dxil": {"R": "x/y", "H": "1"},
    }


def test_output_and_variable_are_templates(project):
    lines = (
        'permutations = { R = [3] }\noutput = "{format}/{stem}_{R}_{entry}%{ext}"\nvariable = "g_{name}_{R}"'
    )
    plan = plan_of(project, shader_b=lines + '\nformats = ["dxil", "spirv"]')
    assert list(plan.steps) == ["dxil/a_3_main%.dxil", "spirv/a_3_main%.spv"]
    assert plan.by_target["b"][0].variable == "g_b_3"


def test_many_axes_still_give_short_distinct_names(project):
    axes = ", ".join(f"A_RATHER_LONG_NAME_OF_AXIS_{number} = [0, 1]" for number in range(9))
    plan = plan_of(project, shader_a=f"permutations = {{ {axes} }}")
    assert len(plan.steps) == 512
    assert max(map(len, plan.steps)) < 30


def test_a_link_takes_its_libraries_then_their_deps_once_each(project):
    plan = plan_of(
        project,
        link_k='libraries = ["top", "side"]',
        library_top='deps = ["mid", "low"]',
        library_side='deps = ["low"]',
        library_mid='deps = ["low"]',
        library_low="",
        library_unused="",
    )
    assert inputs(plan, "k") == {"k.dxil": ["top.dxil", "mid.dxil", "low.dxil", "side.dxil"]}
    needed = [step.name for step in plan.with_needs(plan.select(["k"]))]
    assert (len(needed), needed[-1]) == (5, "k.dxil")


def test_axes_of_one_name_move_together_through_links(project):
    plan = plan_of(
        project,
        library_main="permutations = { Q = [0, 1] }",
        library_m_a="permutations = { Q = [1, 0], X = [1, 2] }\nexclude = [{ Q = 0, X = 2 }]",
        library_m_b="",
        link_both='libraries = ["main", "m_{M}"]\npermutations = { M = ["a", "b"] }\nprofile = "lib_6_6"',
        link_k='libraries = ["both"]\npermutations = { Q = [1] }\nexclude = [{ X = 1 }]',
    )
    assert inputs(plan, "both") == {
        "both.M-a.Q-0.X-1.dxil": ["main.Q-0.dxil", "m_a.Q-0.X-1.dxil"],
        "both.M-a.Q-1.X-1.dxil": ["main.Q-1.dxil", "m_a.Q-1.X-1.dxil"],
        "both.M-a.Q-1.X-2.dxil": ["main.Q-1.dxil", "m_a.Q-1.X-2.dxil"],
        "both.M-b.Q-0.dxil": ["main.Q-0.dxil", "m_b.dxil"],
        "both.M-b.Q-1.dxil": ["main.Q-1.dxil", "m_b.dxil"],
    }
    assert inputs(plan, "k") == {
        "k.Q-1.M-a.X-2.dxil": ["both.M-a.Q-1.X-2.dxil"],
        "k.Q-1.M-b.dxil": ["both.M-b.Q-1.dxil"],
    }


@pytest.mark.parametrize(
    ("tables", "said"),
    [
        (
            {"library_a": 'deps = ["b"]', "library_b": 'deps = ["c"]', "library_c": 'deps = ["a"]'},
            "a -> b -> c -> a",
        ),
        ({"library_brdf": "", "link_k": 'libraries = ["brfd"]'}, "did you mean 'brdf'"),
        ({"shader_s": "", "link_k": 'libraries = ["s"]'}, "not a DXIL library"),
        ({"library_a": "", "link_k": 'libraries = ["{M}"]'}, "unknown axis 'M'"),
        ({"shader_s": 'rootsig = "x"'}, "unknown rootsig target"),
        ({"shader_a": "", "shader_A": ""}, "would both write 'A.dxil', letter case aside"),
        ({"shader_a": 'permutations = { X = [0, 1] }\noutput = "a.cso"'}, "would both write"),
        ({"shader_a": 'output = "x"', "shader_b": 'output = "X/b"'}, "and a folder"),
        ({"shader_a": 'output = "../a.dxil"'}, "out of the output folder"),
        ({"shader_a": 'output = "/a.dxil"'}, "absolute"),
        ({"shader_a": "output = 'C:\\a.dxil'"}, "absolute"),
        ({"shader_../a": ""}, "out of the output folder"),
        ({"shader_aux": ""}, "Windows reserves"),
        ({"shader_a": 'output = "{nmae}"'}, "did you mean 'name'"),
        ({"shader_a": "permutations = { X = [0] }\nexclude = [{ Y = 0 }]"}, "unknown axis 'Y'"),
        ({"shader_a": "permutations = { X = [0] }\nexclude = [{ X = 1 }]"}, "is never 1"),
        (
            {
                "library_a": "permutations = { Q = [0, 1] }",
                "library_b": "permutations = { Q = [1, 2] }",
                "link_k": 'libraries = ["a", "b"]',
            },
            "is 0, 1 for 'a' but 1, 2 for 'b'",
        ),
    ],
)
def test_refusals(project, tables, said):
    assert said in refusal(project, **tables)


def test_too_many_variants_are_refused_before_they_are_expanded(project):
    def axes(letter, count):
        return "permutations = { " + ", ".join(f"{letter}{number} = [0, 1]" for number in range(count)) + " }"

    assert "limit is 1,000,000" in refusal(project, shader_a=axes("A", 60))
    linked = {"library_a": axes("A", 18), "library_b": axes("B", 18), "link_k": 'libraries = ["a", "b"]'}
    assert "with 'k'" in refusal(project, **linked)


def test_targets_are_selected_by_name_or_wildcard(project):
    plan = plan_of(project, shader_blur_h="", shader_blur_v="", shader_sky="")
    assert [step.name for step in plan.select(["blur*"])] == ["blur_h.dxil", "blur_v.dxil"]
    with pytest.raises(UsageError) as caught:
        plan.select(["skye"])
    assert caught.value.remedy == "did you mean 'sky'?"
