import pytest

from dxbuild.testing import Sandbox
from tests.tools import ROOT


@pytest.fixture
def sandbox(tmp_path):
    sandbox = Sandbox(tmp_path)
    sandbox.copy(ROOT / "examples/tools", "tools")
    sandbox.write("a.hlsl", "float4 main() : SV_Target { return 1; }")
    manifest = """
        [shader.a]
        source = "a.hlsl"
        profile = "ps_6_0"
        [plugin.stamp]
        path = "tools/stamp.py"
        studio = "Ours"
    """
    sandbox.write("dxbuild.toml", manifest)
    return sandbox


def test_outputs_are_those_of_the_latest_config(sandbox):
    assert sandbox.build("a", config="debug").counts.compiled == 1
    assert sandbox.container("a.dxil")["PRIV"] == b"Ours: a"
    assert "ILDN" in sandbox.container("a.dxil")
    with pytest.raises(pytest.fail.Exception, match="the build succeeded"):
        sandbox.build_errors(config="debug")


def test_errors_of_steps_and_of_loading_come_as_text(sandbox):
    sandbox.write("a.hlsl", b"\nfloat4 main() : SV_Target { return nothing; }")
    assert sandbox.build_errors() == "a.hlsl:2: use of undeclared identifier 'nothing'"
    sandbox.write("tools/stamp.py", "1 / 0")
    with pytest.raises(pytest.fail.Exception, match=r"\ntools/stamp.py:1: plugin 'stamp' cannot be loaded"):
        sandbox.build()
