"""The hooks that run for each step, and for the whole build after them."""

import pytest

from dxbuild.container import Container, DigestState, digest_state
from dxbuild.errors import ManifestError
from tests.hooks.writing import add_plugin, edit_plugin
from tests.projects import pixel

APPEND = 'def dxbuild_container_built(container): container["PRIV"] = container.get("PRIV", b"") + b"{}"'
EMIT = 'def dxbuild_output_ready(step): step.emit(f"{step.target}.txt", "good")'
COLLECT = """
    def dxbuild_output_ready(data, step): step.note({"size": len(data)})
    def dxbuild_collect(build):
        assert all(shader.note["size"] == len(shader.read()) for shader in build.shaders)
        print("collected")
        build.emit("all.txt", build.read("title.txt") + " ".join(s.target for s in build.shaders).encode())
"""


def test_plugins_edit_in_manifest_order_and_the_result_is_signed(project, dxc):
    project.shader("a")
    add_plugin(project, APPEND.format("z"), name="z")
    add_plugin(project, APPEND.format("p"))
    project.build()
    edit_plugin(project, APPEND.format("q"))
    assert project.build().ran == set()
    data = project.read("a.dxil")
    assert Container.parse(data)["PRIV"] == b"zq"
    assert digest_state(data) == DigestState.SIGNED
    assert dxc.validate(data).ok


@pytest.mark.parametrize(
    ("code", "complaint", "line"),
    [
        ("def dxbuild_container_built(): raise ValueError('no')", "plugin 'p' failed: ValueError: no", 2),
        ("def dxbuild_container_built(): raise SystemExit", "plugin 'p' failed: SystemExit", 2),
        ("def dxbuild_container_built(container): container['PRIV'] = 'text'", "must be bytes", 2),
        ("def dxbuild_container_built(container): del container['PSV0']", "the validator rejects", None),
        ("def dxbuild_container_built(container): container.clear()", "the validator rejects", None),
        (
            "def dxbuild_container_built(container): container['DXIL'] = bytes(64)",
            "the validator rejects",
            None,
        ),
        ("def dxbuild_sign(data): return data + b'1234'", "changed more than the digest", None),
        ("def dxbuild_sign(data): return True", "changed more than the digest", None),
        ("def dxbuild_output_ready(step): step.error('no', file='a.hlsl', line='7')", "plugin 'p': no", 7),
        ("def dxbuild_output_ready(): raise dxbuild.DxbuildError('no')", "plugin 'p': no", None),
        ("def dxbuild_output_ready(step): step.emit('../x', '')", "leads out of the output folder", 2),
        ("def dxbuild_output_ready(step): step.emit('x', 5)", "TypeError", 2),
        ("def dxbuild_output_ready(step): step.emit('A.dxil', '')", "would overwrite 'A.dxil'", None),
        ("def dxbuild_output_ready(step): step.note(b'x')", "not JSON serializable", 2),
    ],
)
def test_a_failing_plugin_is_named_and_nothing_is_published(project, code, complaint, line):
    project.shader("a")
    add_plugin(project, APPEND.format("first") + "\n" + EMIT, name="innocent")
    project.build()
    before = project.files()
    project.write("a.hlsl", pixel(2))
    add_plugin(project, code)
    for _ in range(2):
        (error,) = project.fail().diagnostics
        assert error.message.startswith("plugin 'p'")
        assert complaint in error.message
        assert error.line == line
    assert project.files() == before


def test_a_signer_may_pass_and_never_sees_what_was_not_validated(project):
    for name in ("mine", "passed"):
        project.shader(name)
    project.shader("unchecked", extra='flags = ["-Vd"]')
    code = """
        def dxbuild_sign(data, step):
            return None if step.target == "passed" else data[:4] + bytes([2] * 16) + data[20:]
    """
    add_plugin(project, code)
    project.build()
    states = [digest_state(project.read(f"{name}.dxil")) for name in ("mine", "passed", "unchecked")]
    assert states == [DigestState.PREVIEW_BYPASS, DigestState.SIGNED, DigestState.UNSIGNED]


def test_emitted_files_are_restored_and_cleaned_like_outputs(project):
    project.shader("a")
    project.shader("b")
    add_plugin(project, EMIT, 'targets = ["a"]')
    assert project.build().report.written == ["build/shaders/release/a.txt"]
    (project.out / "a.txt").write_text("tampered")
    project.build()
    assert project.read("a.txt") == b"good"
    edit_plugin(project, EMIT.replace(".txt", ".text"))
    assert project.build().report.removed == ["build/shaders/release/a.txt"]
    assert project.run("clean").returncode == 0
    assert project.files() == {}


def test_an_extra_input_counts_even_while_it_is_missing(project):
    project.shader("a")
    code = """
        def dxbuild_container_built(container, step):
            try:
                container["PRIV"] = step.read("key.bin")
            except FileNotFoundError:
                step.warn("no key")
    """
    add_plugin(project, code)
    assert "plugin 'p': no key" in project.build().text
    assert "plugin 'p': no key" in project.build().text
    for key in (b"one", b"two"):
        project.write("key.bin", key)
        built = project.build()
        assert (built.ran, built.diagnostics) == (set(), [])
        assert Container.parse(project.read("a.dxil"))["PRIV"] == key


def test_collect_runs_only_after_a_change_and_sees_skipped_steps(project, capsys):
    project.shader("a")
    project.shader("b")
    project.write("title.txt", "1:")
    add_plugin(project, COLLECT)

    def collected():
        project.build()
        return "collected" in capsys.readouterr().err

    assert [collected(), collected()] == [True, False]
    project.write("b.hlsl", pixel(2))
    assert collected()
    project.write("title.txt", "2:")
    assert collected()
    assert project.read("all.txt") == b"2:a b"
    (project.root / "title.txt").unlink()
    assert "plugin 'p' failed: FileNotFoundError" in project.fail().text
    assert project.read("all.txt") == b"2:a b"


def test_build_finished_hears_of_every_build_and_may_fail_it(project, capsys):
    project.shader("a")
    add_plugin(project, "def dxbuild_build_finished(report): print(report.ok, report.counts.compiled)")
    project.build()
    project.build()
    project.write("a.hlsl", "broken")
    project.fail()
    assert capsys.readouterr().err.split("\n") == ["True 1", "True 0", "False 0", ""]
    project.write("a.hlsl", pixel(2))
    edit_plugin(project, "def dxbuild_build_finished(): raise OSError('the game is not running')")
    failed = project.fail()
    assert [(error.file, error.line) for error in failed.diagnostics] == [("tools/p.py", 2)]
    assert failed.changed == {"a.dxil"}


def test_collect_target_runs_for_each_target_that_is_whole(project, capsys):
    project.shader("a", pixel("N"), 'permutations = { N = [1, 2], HDR = [false] }\nflags = ["-Zs"]')
    project.shader("b")
    code = """
        def dxbuild_collect_target(build):
            name = build.shaders[0].target
            print(name)
            build.emit(f"{name}.txt", repr([build.targets, build.axes[name], len(build.shaders)]))
            build.emit(f"{name}.pdbs", " ".join(shader.pdb or "" for shader in build.shaders))
        def dxbuild_collect(build): print("all")
    """
    add_plugin(project, code)

    def collected(build, *targets):
        build(*targets)
        return capsys.readouterr().err.split()

    assert collected(project.build, "a:N=1") == []
    assert collected(project.build, "a") == ["a"]
    assert project.read("a.txt") == b"[('a', 'b'), {'N': ('1', '2'), 'HDR': (None,)}, 2]"
    assert set(project.read("a.pdbs").decode().split()) == {
        name for name in project.files() if name.endswith(".pdb")
    }
    assert collected(project.build) == ["b", "all"]
    project.write("a.hlsl", "broken")
    project.write("b.hlsl", pixel(2))
    assert collected(project.fail) == ["b"]


def test_a_plugin_may_choose_its_own_targets(project):
    project.shader("a")
    project.shader("b")
    add_plugin(project, f"{EMIT}\ndef dxbuild_targets(options): return options['stages']", 'stages = ["b"]')
    assert project.build().report.written == ["build/shaders/release/b.txt"]
    edit_plugin(project, f"{EMIT}\ndef dxbuild_targets(): return ['c']")
    with pytest.raises(ManifestError, match="unknown target 'c'"):
        project.load()
