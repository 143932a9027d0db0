import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from dxbuild.cache.sqlite import LocalStore, parse_size
from dxbuild.errors import UsageError
from tests.projects import pixel


def test_the_least_recently_used_go_first(tmp_path, monkeypatch):
    monkeypatch.setenv("DXBUILD_CACHE_SIZE", "1M")
    clock = iter(range(1000))
    monkeypatch.setattr("dxbuild.cache.sqlite.time.time", lambda: next(clock))
    with closing(LocalStore(str(tmp_path))) as store:
        for number in range(30):
            store.put(bytes([number]), os.urandom(100_000))
            store.get(b"\0")
            store.settle()
        kept = [number for number in range(30) if store.get(bytes([number]))]
    assert kept == [0, *range(31 - len(kept), 30)]
    assert 500_000 < sum(path.stat().st_size for path in tmp_path.iterdir()) <= 1 << 20


def flip_values(path):
    with closing(sqlite3.connect(path)) as database, database:
        for id, value in database.execute("SELECT id, value FROM data").fetchall():
            database.execute(
                "UPDATE data SET value = ? WHERE id = ?", (value[:-1] + bytes([value[-1] ^ 1]), id)
            )


@pytest.mark.parametrize(
    "damage",
    [flip_values, lambda path: path.write_bytes(b"junk" * 5000), lambda path: os.truncate(path, 9000)],
    ids=["values", "junk", "truncated"],
)
def test_a_damaged_cache_is_a_miss_and_heals(project, own_cache, damage):
    project.shader("a")
    project.build()
    good = project.files()
    damage(own_cache / "cache-1.db")
    for compiled in ({"a"}, set()):
        shutil.rmtree(project.root / "build")
        built = project.build()
        assert (built.ran, built.diagnostics, project.files()) == (compiled, [], good)


def test_an_unusable_cache_costs_one_warning(project, monkeypatch):
    monkeypatch.setenv("DXBUILD_CACHE_DIR", str(project.write("a file", "") / "cache"))
    project.shader("a", "// UNUSED changes nothing\n" + pixel(), "permutations = { UNUSED = [0, 1] }")
    built = project.build()
    assert (built.counts.compiled, len(built.diagnostics)) == (1, 1)
    assert "cannot be used" in built.text


def test_sizes():
    assert [parse_size(text) for text in ("0", "500M", "1.5 GiB", "2gb")] == [0, 500 << 20, 3 << 29, 2 << 30]
    with pytest.raises(UsageError):
        parse_size("lots")
