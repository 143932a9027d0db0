import pytest

from dxbuild.workers import protocol
from dxbuild.workers.pool import Pool


@pytest.fixture(scope="package")
def warm_pool():
    """The servers' workers: one at a time, with spares. Tests' own builds use another pool meanwhile."""
    pool = Pool(1)
    pool.keep_warm([protocol.Probe()])
    yield pool
    pool.close()
