"""The sample containers, which Microsoft's DXC 1.9 built and signed, and shaders compiled for a test."""

from dxbuild.container import Container
from tests.tools import VECTORS

SAMPLES = {path.stem: path.read_bytes() for path in sorted((VECTORS / "signed").glob("*.dxil"))}


def sample(name):
    return Container.parse(SAMPLES[name])


def compiled(dxc, source, profile="ps_6_0", *arguments):
    outcome = dxc.compile(source.encode(), ["shader.hlsl", "-T", profile, *arguments])
    assert outcome.ok, outcome.log
    return outcome.data


def root_signature(dxc, text, version="1_1"):
    source = '#define ROOT "' + " ".join(text.split()) + '"\n'
    return compiled(dxc, source, f"rootsig_{version}", "-E", "ROOT")


def patched(data, offset, value):
    return data[:offset] + value.to_bytes(4, "little") + data[offset + 4 :]
