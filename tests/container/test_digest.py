import hashlib
import subprocess
import sys

import pytest

from dxbuild.container import DigestState, compute_digest, digest_state, md5, sign
from dxbuild.container.envelope import with_digest
from tests.container.samples import SAMPLES, sample


def test_our_digest_is_microsofts_on_every_signed_sample():
    signed = {name: data for name, data in SAMPLES.items() if name != "lib_offline"}
    assert len(signed) == 46
    assert [name for name, data in signed.items() if sign(with_digest(data, bytes(16))) != data] == []
    assert {(len(data) - 20) % 64 >= 56 for data in signed.values()} == {True, False}, (
        "both endings are tried"
    )


def test_states():
    data = SAMPLES["ps_basic"]
    assert digest_state(data) is DigestState.SIGNED
    assert digest_state(data + b"past the size") is DigestState.SIGNED
    assert digest_state(SAMPLES["lib_offline"]) is DigestState.UNSIGNED
    assert digest_state(with_digest(data, compute_digest(data, debug=True))) is DigestState.DEBUG
    assert digest_state(with_digest(data, b"\1" * 16)) is DigestState.BYPASS
    assert digest_state(with_digest(data, b"\2" * 16)) is DigestState.PREVIEW_BYPASS
    assert digest_state(data[:-1] + b"\xff") is DigestState.WRONG


@pytest.mark.parametrize("length", [0, 1, 55, 56, 64, 1000])
def test_both_block_functions_give_md5(length):
    message = SAMPLES["ps_basic"][:length]
    blocks = message + b"\x80" + bytes((55 - length) % 64) + (8 * length).to_bytes(8, "little")
    assert md5.portable(blocks) == md5.native()(blocks) == hashlib.md5(message).digest()


def test_an_edit_drops_the_digest():
    container = sample("ps_basic")
    container["PRIV"] = b"x"
    assert digest_state(container.to_bytes()) is DigestState.UNSIGNED


def test_the_package_loads_no_typed_part():
    code = "import sys, dxbuild.container; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], input="", capture_output=True, text=True
    ).stdout.split()
    assert "dxbuild.container.digest" in loaded
    assert not {"msgspec", "yaml", "dxbuild.container.parts"} & set(loaded)
