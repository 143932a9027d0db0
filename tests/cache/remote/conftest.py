import itertools

import pytest

from tests.projects import Project, pixel


@pytest.fixture
def checkout(tmp_path, pool, monkeypatch):
    """Makes the same project in a new folder, and moves to an empty local cache: another machine."""
    numbers = itertools.count()

    def make(value=1, shared=None):
        folder = tmp_path / f"machine{next(numbers)}"
        monkeypatch.setenv("DXBUILD_CACHE_DIR", str(folder / "cache"))
        if shared:
            monkeypatch.setenv("DXBUILD_REMOTE_CACHE", str(shared))
        project = Project(folder / "game", pool)
        project.manifest('[defaults]\ninclude = ["first", "second"]\n')
        project.write("second/common.hlsli", f"#define BASE {value}\n")
        project.shader("lit", pixel("BASE + N", "common.hlsli"), "permutations = { N = [1, 2, 3] }")
        return project

    return make
