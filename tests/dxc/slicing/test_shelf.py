"""A header is split once, whichever worker or build meets it."""

import msgspec
import pytest

from dxbuild.dxc.slicing import shelf
from dxbuild.hlsl.split import passages_of, split_passage
from tests.hlsl.test_split import KNOWN
from tests.projects import pixel

FUNCTIONS = "".join(f"float f{number}(float x) {{ return x * {number}; }}\n" for number in range(100))
HEADER = "namespace N {\n" + "\n".join(text for text, _, _ in KNOWN) + "\n}\n" + FUNCTIONS


@pytest.fixture
def folder(tmp_path):
    shelf.use_folder(str(tmp_path / "splits"))
    yield tmp_path / "splits"
    shelf.use_folder("")


def in_a_new_worker(text):
    shelf.passage_of.cache_clear()
    (passage,) = passages_of(text, shelf.passage_of)
    return passage


def fields(declaration):
    own = msgspec.structs.asdict(declaration)
    return own | {"members": [fields(member) for member in declaration.members]}


def assert_is_the_split_of(text, passage):
    (fresh,) = passages_of(text, split_passage)
    assert (passage.files, passage.is_whole) == (fresh.files, fresh.is_whole)
    assert list(map(fields, passage.declarations)) == list(map(fields, fresh.declarations))


def test_a_split_comes_back_whole_and_is_not_made_again(folder, monkeypatch):
    in_a_new_worker(HEADER.encode())
    monkeypatch.delattr(shelf, "split_passage")
    assert_is_the_split_of(HEADER.encode(), in_a_new_worker(HEADER.encode()))


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-9], lambda data: data.replace(b"f42", b"f24")]
)
def test_a_damaged_file_is_replaced(folder, damage):
    in_a_new_worker(HEADER.encode())
    (file,) = folder.iterdir()
    file.write_bytes(damaged := damage(file.read_bytes()))
    assert_is_the_split_of(HEADER.encode(), in_a_new_worker(HEADER.encode()))
    assert file.read_bytes() != damaged


def test_another_splitter_has_files_of_its_own(folder, monkeypatch):
    in_a_new_worker(HEADER.encode())
    monkeypatch.setattr(shelf, "_splitter", lambda: b"newer")
    in_a_new_worker(HEADER.encode())
    assert len(list(folder.iterdir())) == 2


def test_what_cannot_be_kept_is_still_split(folder):
    legacy = FUNCTIONS.encode() + b'string s = "caf\xe9";'
    assert_is_the_split_of(legacy, in_a_new_worker(legacy))
    folder.write_text("a file in the folder's place")
    assert_is_the_split_of(HEADER.encode(), in_a_new_worker(HEADER.encode()))


def test_the_folder_keeps_to_its_size(folder, monkeypatch):
    monkeypatch.setattr(shelf, "MOST_BYTES", 100_000)
    monkeypatch.setattr(shelf, "_PRUNES_ONE_IN", 1)
    for number in range(20):
        in_a_new_worker(f"{FUNCTIONS} int a{number};".encode())
    assert 50_000 < sum(file.stat().st_size for file in folder.iterdir()) <= 100_000


def test_builds_share_the_folder_and_clearing_the_cache_empties_it(project, own_cache):
    project.write("common.hlsli", FUNCTIONS)
    project.shader("a", pixel("f1(2)", "common.hlsli"))
    assert project.run().returncode == 0
    assert list((own_cache / "header-splits").iterdir())
    project.write("a.hlsl", pixel("f2(2)", "common.hlsli"))
    assert project.run("--verify").returncode == 0
    assert project.run("cache", "clear").returncode == 0
    assert not (own_cache / "header-splits").exists()
