"""After any edits, a build that succeeds leaves what a clean build would. Set SEQUENCES for a longer run."""

import os
import shutil
import tempfile
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

from dxbuild.container import sign
from dxbuild.engine.steps import commands
from dxbuild.errors import ManifestError
from tests.projects import Project

SEQUENCES = int(os.environ.get("SEQUENCES", 3 if os.name == "nt" else 10))
FOLDERS = st.sampled_from(["src", "first", "second"])
SOURCES = st.sampled_from(["one", "two", "three"])
VALUES = st.integers(1, 3)
DRESSING = st.sampled_from(
    ["", "// a comment\n", "\n\n", "#if 0\ndead\n#endif\n", "#define UNUSED\n", "#warning w\n"]
)
BODIES = st.sampled_from(
    ["return K;", "return K + Q;", "return  K;", "float2 v = K.xxx; return v.x;", "return __LINE__;", "error"]
)
MANIFEST = """
[defaults]
include = {include}
defines = {{ D = {define} }}
flags = {flags}
[shader.{name}]
source = "src/*.hlsl"
profile = "ps_6_0"
permutations = {{ Q = {axis} }}
"""
LINK = """
[library.gain]
source = "lib/gain.hlsl"
[library.main]
source = "lib/main.hlsl"
deps = ["gain"]
[link.linked]
libraries = ["main"]
profile = "ps_6_6"
"""
CHANGES = {
    "include": [["first", "second"], ["second", "first"], ["second"]],
    "define": [0, 1],
    "flags": [[], ["-O1"], ["-Zs"]],
    "name": ["fx", "FX", "other"],
    "axis": [[1], [1, 2], [2]],
    "more": ["", LINK, "[plugin.hash]", LINK + "[plugin.hash]"],
}


class Edits(RuleBasedStateMachine):
    def __init__(self, pool, dxc, patch):
        super().__init__()
        self.dxc, self.patch, self.folder = dxc, patch, Path(tempfile.mkdtemp())
        self.project = Project(self.folder / "game", pool)
        self.settings = {key: choices[0] for key, choices in CHANGES.items()} | {"more": LINK, "axis": [1, 2]}
        self.abandoned = set()  # files that dxbuild can no longer know to be its own
        self.project.write("lib/gain.hlsl", '#include "k.h"\nexport float gain() { return K; }')
        self.project.write(
            "lib/main.hlsl", 'float gain(); [shader("pixel")] float main() : SV_Target { return gain(); }'
        )
        self.write_header("second", 1, "")
        self.write_source("one", "return K;", "")
        self.change_manifest(("define", 0))
        self.build()

    @rule(folder=FOLDERS, value=VALUES, dressing=DRESSING)
    def write_header(self, folder, value, dressing):
        path = self.project.root / folder / "k.h"
        times = path.stat() if path.exists() else None
        self.project.write(path, f"{dressing}static const float K = {value} + D;\n")
        if times:
            os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))

    @rule(old=FOLDERS, new=FOLDERS | st.just("attic"))
    def move_header(self, old, new):
        self.move(f"{old}/k.h", f"{new}/k.h")

    @rule(name=SOURCES, body=BODIES, dressing=DRESSING)
    def write_source(self, name, body, dressing):
        self.project.write(
            f"src/{name}.hlsl", f'{dressing}#include "k.h"\nfloat4 main() : SV_Target {{ {body} }}\n'
        )

    @rule(old=SOURCES, new=SOURCES | st.just("../attic/old"))
    def rename_source(self, old, new):
        self.move(f"src/{old}.hlsl", f"src/{new}.hlsl")

    @rule(change=st.sampled_from([(key, choice) for key, choices in CHANGES.items() for choice in choices]))
    def change_manifest(self, change):
        self.settings |= [change]
        self.project.manifest(MANIFEST.format(**self.settings) + self.settings["more"])

    @rule(index=st.integers(0, 20), delete=st.booleans())
    def tamper(self, index, delete):
        files = sorted(path for path in self.project.out.parent.rglob("*.*") if path.is_file())
        if files and delete:
            files[index % len(files)].unlink()
        elif files:
            files[index % len(files)].write_bytes(b"tampered")

    @rule(name=st.sampled_from(["state", "outputs"]), share=st.floats(0, 1))
    def truncate_state(self, name, share):
        if (path := self.project.out.parent / ".dxbuild/release" / name).exists():
            os.truncate(path, int(path.stat().st_size * share))
            self.abandoned |= set(self.project.files()) if name == "outputs" else set()

    @rule()
    def clear_cache(self):
        shutil.rmtree(self.folder / "cache", ignore_errors=True)

    @rule()
    def build_a_part(self):
        self.attempt("cache", self.settings["name"])

    @rule()
    def build(self):
        built, clean = self.attempt("cache"), self.attempt("clean/cache", out=str(self.folder / "clean"))
        assert (built and built.ok) == (clean and clean.ok)
        if built:
            assert messages(built) == messages(clean)
        if built and built.ok:
            expected, found = self.project.files(self.folder / "clean/release"), self.project.files()
            strays = {
                name
                for name in found.keys() - expected.keys()
                if found[name] == b"tampered" or name in self.abandoned
            }
            assert fold({name: data for name, data in found.items() if name not in strays}) == fold(expected)
            self.compare_with_bare_dxc()
            again = self.attempt("cache")
            assert (again.ran, again.changed, again.report.written) == (set(), set(), [])
        shutil.rmtree(self.folder / "clean", ignore_errors=True)

    def teardown(self):
        self.build()
        shutil.rmtree(self.folder, ignore_errors=True)

    def compare_with_bare_dxc(self):
        """A clean build also skips by preprocessed text, so it alone could share a mistake."""

        def read(name):
            return path.read_bytes() if (path := self.project.root / name).is_file() else None

        for step in self.project.load().plan.steps.values():
            if step.target.kind == "shader":
                source = step.target.source
                direct = self.dxc.compile(read(source), [*commands.arguments(step), source], read)
                assert self.project.read(step.name) == sign(direct.data)

    def attempt(self, cache, *targets, **options):
        self.patch.setenv("DXBUILD_CACHE_DIR", str(self.folder / cache))
        try:
            return self.project.attempt(*targets, **options)
        except ManifestError:  # no source is left
            return None

    def move(self, old, new):
        if (path := self.project.root / old).exists():
            (target := Path(os.path.normpath(self.project.root / new))).parent.mkdir(exist_ok=True)
            path.replace(target)


def messages(built):
    return Counter(
        (found.file, found.line, found.column, found.message, found.count) for found in built.diagnostics
    )


def fold(files):
    return {os.path.normcase(name): data for name, data in files.items()}


def test_incremental_builds_equal_clean_ones(pool, dxc):
    with pytest.MonkeyPatch.context() as patch:
        chosen = settings(max_examples=SEQUENCES, stateful_step_count=14)
        machine = seed(int(os.environ.get("SEED", 0)))(lambda: Edits(pool, dxc, patch))
        run_state_machine_as_test(machine, settings=chosen)
