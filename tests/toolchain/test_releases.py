import hashlib
import os
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from dxbuild.cli import main
from dxbuild.toolchain import find, releases


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """A mirror's folder, with the extra's library packed as Microsoft packs a release."""
    folder = tmp_path_factory.mktemp("mirror")
    inside = folder / "content/top" / ("bin/x64" if find.WINDOWS else "lib")
    inside.mkdir(parents=True)
    shutil.copy(find.extra_library(), inside / find.COMPILER)
    with (inside / find.COMPILER).open("ab") as library:
        library.write(b"another build")
    (inside / "libLLVM.a").write_text("not wanted")
    return folder, shutil.make_archive(
        folder / "v9.9.1/dxc", "zip" if find.WINDOWS else "tar", folder / "content"
    )


@pytest.fixture
def mirror(archive, monkeypatch):
    folder, file = archive
    with open(file, "rb") as packed:
        release = releases.Release(
            "9.9.1", os.path.basename(file), hashlib.file_digest(packed, "sha256").hexdigest()
        )
    monkeypatch.setattr(releases, "RELEASES", [release])
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_pinned_version_is_installed_on_request_and_then_used(project, mirror, own_cache, capsys):
    project.manifest('[toolchain]\nversion = "9.9"\n')
    project.shader("a")
    assert main(["-C", str(project.root)]) == 2
    assert "dxbuild toolchain install 9.9" in capsys.readouterr().err
    assert main(["toolchain", "install", "-C", str(project.root), "--mirror", mirror]) == 0
    assert os.listdir(own_cache / "toolchains/9.9.1") == [find.COMPILER]
    assert project.json()["counts"]["compiled"] == 1


def test_a_folder_serves_as_a_mirror(archive, mirror, own_cache, monkeypatch):
    monkeypatch.setenv("DXBUILD_DXC_MIRROR", str(archive[0]))
    assert main(["toolchain", "install", "v9.9.1"]) == 0
    assert os.listdir(own_cache / "toolchains") == ["9.9.1"]


@pytest.mark.parametrize(
    ("change", "said"), [({"sha256": "0" * 64}, "nothing was installed"), ({"file": "x"}, "cannot fetch")]
)
def test_a_wrong_or_missing_archive_installs_nothing(mirror, own_cache, capsys, change, said):
    releases.RELEASES[0] = releases.RELEASES[0]._replace(**change)
    assert main(["toolchain", "install", "--mirror", mirror]) == 2
    assert said in capsys.readouterr().err
    assert os.listdir(own_cache / "toolchains") == []


@pytest.mark.linux
def test_a_release_that_needs_a_newer_glibc_is_named_and_not_kept(tmp_path, own_cache, monkeypatch, capsys):
    library = tmp_path / "content/lib" / find.COMPILER
    library.parent.mkdir(parents=True)
    library.write_bytes(Path(find.extra_library()).read_bytes().replace(b"GLIBC_2.2.5\0", b"GLIBC_9.9.9\0"))
    packed = Path(shutil.make_archive(tmp_path / "v9.9.1/dxc", "tar", tmp_path / "content"))
    newest = releases.Release("9.9.1", packed.name, hashlib.sha256(packed.read_bytes()).hexdigest())
    monkeypatch.setattr(releases, "RELEASES", [newest, newest._replace(version="9.8")])
    assert main(["toolchain", "install", "--mirror", str(tmp_path)]) == 2
    said = capsys.readouterr().err
    assert "needs glibc 9.9.9, and this system has 2." in said
    assert "install an older release (9.8)" in said
    assert os.listdir(own_cache / "toolchains") == []


def test_a_mistyped_mirror_is_not_quoted(capsys):
    assert main(["toolchain", "install", "--mirror", "https//ci:s3cret@127.0.0.1/dxc"]) == 2
    assert "s3cret" not in capsys.readouterr().err
