"""A studio's own plugin: write into each shader where it came from, for whoever finds it in a capture."""

from dataclasses import dataclass

import dxbuild


@dataclass
class Options:
    studio: str


@dxbuild.hookimpl
def dxbuild_options():
    return Options


@dxbuild.hookimpl
def dxbuild_container_built(container, step, options):
    settings = " ".join(f"{axis}={value}" for axis, value in step.variant.items())
    container["PRIV"] = f"{options.studio}: {step.target} {settings}".strip().encode()
