"""After any saves, requests and disconnections, every client ends up with a clean build's bytes."""

import itertools
import os
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from unittest import mock

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dxbuild.errors import DxbuildError
from tests.live.servers import PATIENCE, Serving
from tests.live.test_server import add_link
from tests.projects import Project, pixel

VARIANTS = {
    "a.N-0.dxil": ("a", {"N": "0"}),
    "a.N-1.dxil": ("a", {"N": "1"}),
    "b.dxil": ("b", {}),
    "lit.dxil": ("lit", {}),
}
SALTS = itertools.count(1)
values = st.sampled_from(["1", "2", "3", "broken"])
clients = st.integers(0, 2)
actions = st.one_of(
    st.tuples(st.just("save"), st.sampled_from(["k.h", "first/k.h", "a.hlsl", "dxbuild.toml"]), values),
    st.tuples(st.just("get"), clients, st.sampled_from(sorted(VARIANTS))),
    st.tuples(st.just("ask"), clients, st.sampled_from(sorted(VARIANTS))),
    st.tuples(st.just("leave"), clients),
    st.tuples(st.just("delete"), st.sampled_from(["first/k.h", "build/shaders/release/b.dxil"])),
    st.tuples(st.just("pause"), st.sampled_from([0.002, 0.01, 0.03])),
)


class Play:
    """A project, its server, and what each client holds: bytes, or None after an error."""

    def __init__(self, project):
        self.project, self.clients, self.held = project, {}, {}
        project.shader("a", extra="permutations = { N = [0, 1] }")
        project.shader("b", pixel("K * M", "k.h"))
        add_link(project)
        project.write("tint.hlsl", "#include <k.h>\nexport float tint() { return K; }")
        self.salt = next(SALTS)  # plays share a cache, to probe the compiler once, but no results
        self.targets = (project.root / "dxbuild.toml").read_text()
        for name in ("k.h", "a.hlsl", "dxbuild.toml"):
            self.save(name, "1")

    def save(self, name, value):
        defaults = f'[defaults]\ninclude = ["first", "."]\ndefines = {{ M = {value} }}\n'
        texts = {
            "a.hlsl": "#include <k.h>\n" + pixel(f"K + N * 10 + {value} * 100"),
            "dxbuild.toml": defaults + self.targets,
        }
        self.project.write(name, texts.get(name, f"#define K ({value} + {self.salt}000)"))

    def delete(self, name):
        with suppress(OSError):
            (self.project.root / name).unlink()

    def pause(self, seconds):
        time.sleep(seconds)  # to land in the middle of a build

    def get(self, number, output, timeout=PATIENCE):
        if number not in self.clients:
            self.clients[number], self.held[number] = self.serving.connect(), {}
        self.held[number].setdefault(output, b"nothing yet")
        try:
            self.held[number][output] = self.clients[number].get(*VARIANTS[output], timeout=timeout)
        except DxbuildError as error:
            if "was not built within" not in error.message:
                self.held[number][output] = None

    def ask(self, number, output):
        self.get(number, output, timeout=0)

    def leave(self, number):
        if number in self.clients:
            self.clients.pop(number).close()
            del self.held[number]

    def converge(self, clean):
        for number, client in self.clients.items():
            held = self.held[number]
            while held != (expected := {output: clean.get(output) for output in held}):
                change = client.next_change(PATIENCE)
                assert change, [output for output in held if held[output] != expected[output]]
                held[next(name for name in VARIANTS if VARIANTS[name] == change[:2])] = change.data


def clean_build(project, folder, cache):
    with mock.patch.dict(os.environ, DXBUILD_CACHE_DIR=str(cache)), suppress(DxbuildError):
        project.attempt(out=str(folder / "out"))
    return project.files(folder / "out/release")


@settings(
    max_examples=int(os.environ.get("PLAYS", 4 if os.name == "nt" else 12)),
    suppress_health_check=list(HealthCheck),
)
@given(st.booleans(), st.lists(actions, min_size=6, max_size=20))
def test_every_client_ends_with_a_clean_builds_bytes(tmp_path, pool, warm_pool, builds_all, script):
    folder = Path(tempfile.mkdtemp(dir=tmp_path))
    play = Play(Project(folder / "game", pool))
    with (
        mock.patch.dict(os.environ, DXBUILD_CACHE_DIR=str(tmp_path / "cache")),
        Serving(play.project, warm_pool, builds_all=builds_all) as play.serving,
    ):
        for output in VARIANTS:
            play.ask(0, output)
        for name, *arguments in script:
            getattr(play, name)(*arguments)
        clean = clean_build(play.project, folder, tmp_path / "other cache")
        play.converge(clean)
        for output in VARIANTS:
            play.get(3, output)
        assert play.held[3] == {output: clean.get(output) for output in VARIANTS}
