"""Compile small libraries, and link them: with bare DXC, and with dxbuild by each method."""

import re
import subprocess
import sys

import msgspec
from msgspec.structs import replace

from dxbuild.container import Container
from dxbuild.container.parts import runtime_data
from dxbuild.dxc.arguments import name_of
from dxbuild.files.inputs import File
from dxbuild.link.linker import link
from dxbuild.link.request import Library, LinkRequest, StudyRequest
from dxbuild.link.study import study
from dxbuild.project.defaults import LIBRARY_FLAGS, LIBRARY_PROFILE, for_linking
from tests.tools import ROOT

LINKED_FLAGS = for_linking(LIBRARY_FLAGS)

PIXEL = '[shader("pixel")] float4 main(float4 p : P) : SV_Target'
DEBUG = ("-Od", "-Zi", "-Qembed_debug")

_BARE_LINK = """
import sys, msgspec, tests.conftest
libraries, entry, profile = msgspec.msgpack.decode(sys.stdin.buffer.read())
dxc = tests.conftest.dxc.__wrapped__()
print("linking", flush=True)
try:
    outcome = dxc.link(libraries, entry, profile)
    print("crashed" if "0x80aa001c" in outcome.log.lower() else "survived", flush=True)
except OSError:  # an access violation, on Windows
    __import__("os")._exit(1)
"""


class Workshop:
    def __init__(self, dxc):
        self.dxc = dxc
        self.headers = {}  # what libraries may include, by name

    def compile(self, source, profile, *flags, name="whole"):
        outcome = self.dxc.compile(source.encode(), [f"{name}.hlsl", "-T", profile, *flags], self._include)
        assert outcome.ok, outcome.log
        return outcome.data

    def library(self, name, source, *flags, profile=LIBRARY_PROFILE, defaults=LINKED_FLAGS):
        data = self.compile(source, profile, *defaults, *flags, name=name)
        return replace(self.source(name, source, *flags, profile=profile, defaults=defaults), data=data)

    def source(self, name, source, *flags, profile=LIBRARY_PROFILE, defaults=LINKED_FLAGS, **settings):
        """Return a library that is only preprocessed."""
        files = {f"{name}.hlsl": source or ";"} | self.headers
        own = tuple(flag for flag in (*defaults, *flags) if not flag.startswith("-D"))
        library = Library(name, f"{name}.hlsl", b"", flags=own, **settings)
        request = StudyRequest(library, ("-T", profile, *defaults, *flags), "", "-Zi" in flags)
        found = study(self.dxc, request, lambda n: File(n, b"1", files[n].encode()) if n in files else None)
        assert found.outline, found.diagnostics
        return replace(
            library, outline=found.outline, text=found.text, macros=found.macros, files=found.files
        )

    def _include(self, name):
        text = self.headers.get(name_of(name))
        return None if text is None else text.encode()

    def pair(self, first, second, *flags, **settings):
        """Make `entry`, whose shader returns `(a, f(), 0, 0)`, and `other`, whose `f()` returns `b`.

        `first` and `second` are declarations and the expressions `a` and `b`.
        """
        entry = f"{first[0]} float f(); {PIXEL} {{ return float4({first[1]}, f(), 0, 0); }}"
        other = f"{second[0]} export float f() {{ return {second[1]}; }}"
        return [self.library(*each, *flags, **settings) for each in (("entry", entry), ("other", other))]

    def bare(self, libraries, profile="ps_6_6", *arguments):
        return self.dxc.link(*_bare_arguments(libraries, profile), arguments)

    def bare_output(self, libraries, profile="ps_6_6", *arguments):
        outcome = self.bare(libraries, profile, *arguments)
        assert outcome.ok, outcome.log
        return outcome.data

    def bare_crashes(self, libraries, profile):
        """Link in a process of its own. Microsoft's build turns an abort into an error code."""
        request = msgspec.msgpack.encode(_bare_arguments(libraries, profile))
        ran = subprocess.run([sys.executable, "-c", _BARE_LINK], input=request, capture_output=True, cwd=ROOT)
        assert b"linking" in ran.stdout, ran.stderr
        return b"survived" not in ran.stdout

    def link(self, libraries, profile="ps_6_6", **settings):
        settings.setdefault("entry", "" if profile.startswith("lib") else "main")
        return link(self.dxc, LinkRequest(profile, **settings), libraries)

    def auto(self, libraries, profile="ps_6_6", **settings):
        """Link as the engine does by default. Return the shader, and why it came from source, or ""."""
        linked = self.link(libraries, profile, method="auto", **settings)
        if not linked.linker_at_fault:
            assert linked.data, "\n".join(map(text_of, linked.diagnostics))
            return linked.data, ""
        return self.output(libraries, profile, method="source", **settings), linked.diagnostics[0].message

    def output(self, libraries, profile="ps_6_6", **settings):
        """Link without a word, to something that passes the validator."""
        linked = self.link(libraries, profile, **settings)
        assert linked.diagnostics == (), "\n".join(map(text_of, linked.diagnostics))
        validated = self.dxc.validate(linked.data)
        assert validated.ok, validated.log
        return linked.data

    def refusal(self, libraries, profile="ps_6_6", **settings):
        """Return the text of the one error."""
        linked = self.link(libraries, profile, **settings)
        assert linked.data is None
        (error,) = linked.diagnostics
        assert error.severity == "error"
        assert error.remedy
        return text_of(error)

    def shader_flags(self, data):
        return re.findall(r"= !\{i32 0, i64 (\d+)", self.text(data))

    def text(self, data):
        return self.dxc.disassemble(data).data.decode()


def _bare_arguments(libraries, profile):
    return {each.name: each.data for each in libraries}, "" if profile.startswith("lib") else "main", profile


def prebuilt(library):
    return Library(library.name, f"{library.name}.dxil", library.data)


def text_of(diagnostic):
    return f"{diagnostic.file}: {diagnostic.message}\n{diagnostic.detail}\n{diagnostic.remedy}"


def runtime(data):
    return runtime_data.decode(Container.parse(data)["RDAT"])
