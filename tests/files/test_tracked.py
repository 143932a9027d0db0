"""The stamps that vouch for a build never cover a change that it did not see."""

import os

import pytest

from dxbuild.errors import DxbuildError, UsageError
from dxbuild.files.tracked import TrackedFiles
from tests.tools import wait_until_aged


def test_a_file_that_changes_between_two_looks_gives_no_proof(project):
    wait_until_aged(project.write("a.h", "1"))
    files = TrackedFiles(str(project.root))
    files.look("a.h")
    wait_until_aged(project.write("a.h", "22"))
    files.read("a.h")
    assert files.proof() is None


def test_a_file_that_could_not_be_read_is_followed(project, monkeypatch):
    monkeypatch.setattr("dxbuild.files.tracked.MAX_FILE_BYTES", 1)
    files, path = TrackedFiles(str(project.root)), project.write("a.h", "long")
    with pytest.raises(DxbuildError, match="larger"):
        files.read("a.h")
    project.write("a.h", "1")
    assert files.refresh([str(path)]) == {"a.h"}


def test_a_root_that_is_not_text_is_refused():
    with pytest.raises(UsageError, match="not UTF-8"):
        TrackedFiles("/caf\udce9")


def test_a_listing_and_a_variable_are_read_like_files(project, monkeypatch):
    project.write("data/a.txt", "")
    project.write("data/more/b.txt", "")
    monkeypatch.setenv("SDK", "one")
    files = TrackedFiles(str(project.root))
    assert files.read("data/").data == b"a.txt\nmore/"
    assert (files.read("absent/"), files.variable("SDK"), files.variable("UNSET")) == (None, "one", None)
    assert files.refresh([str(project.write("data/c.txt", ""))]) == {"data/"}
    monkeypatch.setenv("SDK", "two")
    assert files.refresh(None) == {"${SDK}"}
    assert files.found() == set()


def test_a_folder_that_cannot_be_read_is_an_error_until_it_can(project, monkeypatch):
    project.write("fx/locked/a.hlsl", "")
    files, scandir = TrackedFiles(str(project.root)), os.scandir

    def refuse(path):  # the tests may run as root, whom no mode stops
        if os.path.basename(path) == "locked":
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", refuse)
        with pytest.raises(DxbuildError, match="the folder 'fx/locked' cannot be read"):
            files.glob("fx/**/*.hlsl")
        assert files.listings_hold()
    assert not files.listings_hold()
    assert files.glob("fx/**/*.hlsl") == ["fx/locked/a.hlsl"]
