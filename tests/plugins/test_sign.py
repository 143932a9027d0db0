"""The `sign` plugin, which every build ends with."""

from types import SimpleNamespace

import pytest
from dxbuild_plugins.sign import dxbuild_sign

from dxbuild.container import Container, DigestState, digest_state
from dxbuild.container.envelope import NO_DIGEST, PREVIEW_BYPASS, with_digest
from tests.container.samples import SAMPLES, compiled

SIGNED = SAMPLES["ps_basic"]


@pytest.mark.parametrize("digest", [NO_DIGEST, b"of the old bytes", SIGNED[4:20]])
def test_whatever_a_plugin_left_in_the_header_is_put_right(digest):
    data, preview = with_digest(SIGNED, digest), with_digest(SIGNED, PREVIEW_BYPASS)
    assert dxbuild_sign(data, SimpleNamespace(compiled=SIGNED)) == SIGNED
    assert dxbuild_sign(data, SimpleNamespace(compiled=preview)) == preview


def test_a_preview_library_is_stripped_and_keeps_its_marker(project, dxc):
    library = compiled(dxc, "export float f() { return 1; }", "lib_6_6")
    (project.root / "preview.dxil").write_bytes(with_digest(library, PREVIEW_BYPASS))
    project.add('[library.preview]\nsource = "preview.dxil"\n[plugin.strip]\ntargets = ["preview"]')
    project.build()
    assert "STAT" not in Container.parse(project.read("preview.dxil"))
    assert digest_state(project.read("preview.dxil")) is DigestState.PREVIEW_BYPASS
