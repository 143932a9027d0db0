import pytest

from dxbuild.container import Container
from dxbuild.errors import ContainerError
from dxbuild.ir.module import load_module
from tests.tools import VECTORS


def test_every_module_of_the_vectors_loads_and_verifies():
    loaded = 0
    for path in (VECTORS / "signed").glob("*.dxil"):
        for part in {"DXIL", "STAT"} & set(Container.parse(path.read_bytes())):
            load_module(path.read_bytes(), part).verify()
            loaded += 1
    assert loaded > 80


def test_missing_and_truncated_modules_are_errors():
    container = Container.parse((VECTORS / "signed" / "ps_basic.dxil").read_bytes())
    with pytest.raises(ContainerError, match="no ILDB part"):
        load_module(container.to_bytes(), "ILDB")
    for length in (200, 8):
        container["DXIL"] = container["DXIL"][:length]
        with pytest.raises(ContainerError, match="DXIL part"):
            load_module(container.to_bytes())
