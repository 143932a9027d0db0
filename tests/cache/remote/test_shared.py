"""What is shared and when, through a folder."""

import hashlib
import shutil

import pytest

from dxbuild.errors import ManifestError, UsageError
from tests.projects import pixel


@pytest.fixture
def shared(tmp_path, monkeypatch):
    monkeypatch.setenv("DXBUILD_REMOTE_CACHE", str(folder := tmp_path / "shared"))
    folder.mkdir()
    return folder


def stamps(folder):
    return {path: (path.stat().st_mtime_ns, path.stat().st_ino) for path in folder.glob("*/*")}


def with_links(project):
    project.write("shade.hlsl", "export float4 shade() { int2 cut = int3(1, 2, 3); return cut.x; }")
    project.write("main.hlsl", f'float4 shade(); [shader("pixel")] {pixel("shade()")}')
    project.add('[library.shade]\nsource = "shade.hlsl"\n[library.main]\nsource = "main.hlsl"')
    project.add('[link.both]\nlibraries = ["main", "shade"]\nprofile = "ps_6_6"\nmap = true')
    return project


@pytest.mark.parametrize("config", ["release", "debug"])
def test_a_second_machine_gets_every_file_and_warning(checkout, shared, config):
    first = with_links(checkout())
    built = first.build(cache_upload=True, config=config)
    assert (built.counts.compiled, built.counts.linked) == (5, 1)
    assert "truncation" in built.text
    second = with_links(checkout())
    again = second.build(config=config)
    assert (again.ran, again.diagnostics) == (set(), built.diagnostics)
    assert second.files(second.out.parent / config) == first.files(first.out.parent / config)
    assert all(hashlib.sha256(path.read_bytes()).hexdigest() == path.name for path in shared.glob("cas/*"))


def test_it_is_read_only_unless_asked(checkout, shared):
    assert checkout().build().diagnostics == []
    assert list(shared.iterdir()) == []


def test_downloads_are_kept_locally(checkout, shared):
    checkout().build(cache_upload=True)
    project = checkout()
    project.build()
    shutil.rmtree(shared)
    shutil.rmtree(project.out)
    built = project.build()
    assert (built.ran, built.diagnostics) == (set(), [])


def test_other_headers_and_shadowing_headers_miss(checkout, shared):
    checkout().build(cache_upload=True)
    other = checkout(value=2)
    assert other.build().counts.compiled == 3
    shadowed = checkout()
    shadowed.write("first/common.hlsli", "#define BASE 2\n")
    assert shadowed.build().counts.compiled == 3
    assert shadowed.files() == other.files()


def test_branches_merge_and_a_local_mismatch_still_asks(checkout, shared):
    """A debug build has no text key, so only its direct entry can answer."""
    for value in (1, 2):
        checkout(value).build(cache_upload=True, config="debug")
    project = checkout(3)
    assert project.build(config="debug").counts.compiled == 3
    for value in (1, 2):
        project.write("second/common.hlsli", f"#define BASE {value}\n")
        assert project.build(config="debug").ran == set()


@pytest.mark.parametrize("warm", ["outputs and cache", "cache", "outputs"])
def test_a_warm_machine_uploads_everything_once(checkout, shared, monkeypatch, tmp_path, warm):
    project = with_links(checkout())
    project.build()
    if "outputs" not in warm:
        shutil.rmtree(project.out)
    if "cache" not in warm:
        monkeypatch.setenv("DXBUILD_CACHE_DIR", str(tmp_path / "empty"))
    assert project.build(cache_upload=True).counts.compiled == (0 if "cache" in warm else 5)
    before = stamps(shared)
    assert project.build(cache_upload=True).changed == set()
    assert stamps(shared) == before
    edited = with_links(checkout())
    edited.write("second/common.hlsli", "// a comment\n#define BASE 1\n")
    assert edited.build().ran == set()


def test_an_upload_restores_evicted_blobs(checkout, shared):
    project = checkout()
    project.build(cache_upload=True)
    shutil.rmtree(shared / "cas")
    project.build(cache_upload=True)
    assert checkout().build().ran == set()


@pytest.mark.parametrize("part", ["ac", "cas"])
def test_corrupt_files_cost_one_warning_and_are_mended(checkout, shared, part):
    first = checkout()
    first.build(cache_upload=True)
    for path in (shared / part).iterdir():
        path.write_bytes(path.read_bytes()[:-1] + b"?")
    second = checkout()
    built = second.build(cache_upload=True)
    [warning] = built.diagnostics
    assert f"has corrupt files, such as {part}/" in warning.message
    assert (built.counts.compiled, second.files()) == (3, first.files())
    built = checkout().build()
    assert (built.ran, built.diagnostics) == (set(), [])


def test_steps_wait_when_uploads_pile_up(checkout, shared, monkeypatch):
    monkeypatch.setattr("dxbuild.cache.remote.shared._WAITING_BYTES", 0)
    with_links(checkout()).build(cache_upload=True)
    assert with_links(checkout()).build().ran == set()


def test_a_result_that_reads_the_clock_is_not_shared(project, shared):
    project.shader("dated", f"static const string when = __TIME__;\n{pixel()}")
    project.build(cache_upload=True)
    assert stamps(shared) == {}


def test_a_missing_folder_is_named_once_and_made_by_an_upload(checkout, tmp_path):
    project = checkout(shared=tmp_path / "unmounted")
    assert "unmounted' does not exist" in project.run().stderr
    assert project.json()["diagnostics"] == []
    assert project.build(cache_upload=True).diagnostics == []
    assert checkout().build().ran == set()


def test_only_the_user_names_a_shared_cache(checkout):
    project = checkout()
    with pytest.raises(UsageError, match="--cache-upload needs a shared cache"):
        project.build(cache_upload=True)
    project.add('[project]\nremote_cache = "http://127.0.0.1:9"')
    with pytest.raises(ManifestError, match="remote_cache"):
        project.build()


def test_a_plain_build_imports_none_of_this(checkout):
    imports = checkout().run(PYTHONPROFILEIMPORTTIME="1").stderr
    assert "dxbuild.cache.results" in imports
    assert not [name for name in ("engine.remote", "engine.cluster", "urllib3", "dask") if name in imports]
