from hypothesis import given, settings
from hypothesis import strategies as st

from dxbuild.container.yaml.dump import dump
from tests.container import fuzz
from tests.container.samples import SAMPLES

NAMES = st.sampled_from(
    ["gs_streams", "hs_quad", "lib_nodes", "lib_raytracing", "ps_cbuffers", "rootsig_1_1"]
)
PLACES = st.integers(0, 1 << 16)
VALUES = st.sampled_from(
    ["", "[]", "{}", "[[1]]", "-1", "255", "4294967296", "nan", "true", "Hull", '"\\0"', "{a: b}"]
)


@settings(max_examples=100)
@given(NAMES, st.booleans(), st.lists(st.tuples(PLACES, st.integers(0, 255)), min_size=1, max_size=4))
def test_a_damaged_container_is_read_or_refused(name, whole, changes):
    data = bytearray(SAMPLES[name] if whole else fuzz.without_bitcode(name))
    for place, byte in changes:
        data[place % len(data)] = byte
    fuzz.check_container(bytes(data))


@settings(max_examples=150)
@given(NAMES, PLACES, VALUES)
def test_a_damaged_dump_is_assembled_or_refused(name, place, value):
    lines = dump(fuzz.without_bitcode(name)).splitlines()
    key, colon, _ = lines[place % len(lines)].partition(":")
    lines[place % len(lines)] = f"{key}: {value}" if colon else ""
    fuzz.check_yaml("\n".join(lines))
