"""The stamps that vouch for a build never cover a change that it did not see."""

import time

import pytest

from dxbuild.errors import DxbuildError, UsageError
from dxbuild.files.tracked import TrackedFiles


def test_a_file_that_changes_between_two_looks_gives_no_proof(project):
    project.write("a.h", "1")
    time.sleep(0.1)
    files = TrackedFiles(str(project.root))
    files.look("a.h")
    project.write("a.h", "22")
    time.sleep(0.1)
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
