import pytest

from tests.link.workshop import Workshop


@pytest.fixture
def shop(dxc):
    return Workshop(dxc)
