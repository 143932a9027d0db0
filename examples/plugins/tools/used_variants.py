"""Build only the variants that the game was seen to use."""

from dataclasses import dataclass, field

import dxbuild


@dataclass
class Options:
    log: str
    used: set = field(default_factory=set, init=False)  # not an option: the hooks share it


@dxbuild.hookimpl
def dxbuild_options():
    return Options


@dxbuild.hookimpl
def dxbuild_configure(project, options):
    for line in project.read(options.log).decode("utf-8-sig").splitlines():
        if words := line.partition("#")[0].split():
            options.used.add((words[0], frozenset(words[1:])))


@dxbuild.hookimpl
def dxbuild_keep_variant(target, variant, options):
    return (target, frozenset(f"{axis}={value}" for axis, value in variant.items())) in options.used
