import pytest

from dxbuild.container import Container
from dxbuild.container.envelope import join
from dxbuild.errors import ContainerError
from tests.container.samples import SAMPLES, patched, sample


def test_every_sample_is_rebuilt_from_its_parts():
    for name, data in SAMPLES.items():
        assert Container(Container.parse(data).parts).to_bytes()[20:] == data[20:], name


def test_a_part_goes_where_dxc_puts_it():
    whole = sample("ps_rootsig_debug_zss")
    for name in whole:
        container = whole.copy()
        del container[name]
        container[name] = whole[name]
        assert list(container) == list(whole)


def test_private_data_stays_last():
    container = Container([("PRIV", b"1")])
    container["ABCD"] = b""
    container["DXIL"] = b""
    assert list(container)[-1] == "PRIV"


def test_repeated_names():
    container = Container([("AAAA", b"1"), ("BBBB", b""), ("AAAA", b"2")])
    assert (container["AAAA"], len(container), len(container.parts)) == (b"1", 2, 3)
    del container["AAAA"]
    assert list(container) == ["BBBB"]


def test_bytes_outside_parts_are_kept():
    gaps = [b"a", b"bb", b"ccc", b"dddd"]
    data = join([("AAAA", b"1"), ("BBBB", b"2")], (1, 0), gaps)
    assert (Container.parse(data).gaps, Container.parse(data).to_bytes()) == (gaps, data)


@pytest.mark.parametrize(
    ("offset", "value", "message"),
    [
        (0, 0, "not a DXIL container"),
        (24, 0xFFFFFFFF, "claims 4294967295 bytes at offset 0x18"),
        (28, 0xFFFFFFFF, "claims 4294967295 parts at offset 0x1c"),
        (36, 8, "part 1 is at offset 0x8"),
        (64, 0xFFFFFF, "part 'SFI0' at offset 0x3c claims"),
    ],
)
def test_damage_is_placed(offset, value, message):
    with pytest.raises(ContainerError, match=message):
        Container.parse(patched(SAMPLES["ps_basic"], offset, value))


def test_every_truncation_is_refused():
    data = SAMPLES["rootsig_1_0"]
    for length in range(len(data)):
        with pytest.raises(ContainerError):
            Container.parse(data[:length])


def test_a_name_has_four_characters():
    with pytest.raises(ContainerError, match="cannot name a part"):
        Container()["PRIVATE"] = b""
