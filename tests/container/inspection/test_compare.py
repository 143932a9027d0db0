"""`verify` and `diff`."""

from dxbuild.container import sign
from dxbuild.container.inspection.diff import diff
from dxbuild.container.verify import verify
from tests.container.samples import SAMPLES, compiled, sample


def failures(data):
    return {check.name for check in verify(data) if check.passed is False}


def test_every_sample_verifies():
    assert {name for name, data in SAMPLES.items() if failures(data)} == set()


def test_each_fault_fails_its_own_check():
    faults = {"hash": ("HASH", bytes(20)), "root signature": ("RTS0", sample("ps_rootsig")["RTS0"])}
    for check, (part, content) in faults.items():
        container = sample("ps_resources")
        container[part] = content
        assert failures(sign(container.to_bytes())) == {check}
    container = sample("ps_basic")
    del container["PSV0"]
    assert failures(container.to_bytes()) == {"structure", "digest"}


def test_a_difference_is_named_in_hlsls_terms(dxc):
    source = "cbuffer C : register(b0) { float a; float b; } float main() : SV_Target { return b; }"
    changed = source.replace("float a", "float2 a").replace("b0", "b4")
    found = diff(compiled(dxc, source), compiled(dxc, changed))
    assert ("bindings > C > register", 0, 4) in found
    assert ("bindings > C > a > type", "float", "float2") in found
    assert ("bindings > C > b > offset", 4, 8) in found


def test_stripping_changes_no_binding():
    found = diff(SAMPLES["ps_rootsig"], SAMPLES["ps_stripped"])
    assert [each.where for each in found if each.new is None] == [
        "part RTS0 (root signature)",
        "part STAT (reflection)",
        "root_signature",
    ]
    assert not any(each.where.startswith("bindings") for each in found)


def test_only_equal_bytes_have_no_difference():
    assert diff(SAMPLES["ps_basic"], SAMPLES["ps_basic"]) == []
    assert diff(SAMPLES["ps_basic"], SAMPLES["ps_basic"] + b"\0") != []
