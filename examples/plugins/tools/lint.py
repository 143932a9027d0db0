"""Warn about words that the studio's rules forbid, in a shader's source and the files listed in `also`."""

import re
from dataclasses import dataclass, field

import dxbuild


@dataclass
class Options:
    rules: str
    also: list[str] = field(default_factory=list)


@dxbuild.hookimpl
def dxbuild_options():
    return Options


@dxbuild.hookimpl
def dxbuild_output_ready(step, options):
    # Each file that is read becomes an input of the step: editing the rules checks every shader again.
    lines = step.read(options.rules).decode("utf-8-sig").splitlines()
    rules = dict(line.split(": ", 1) for line in lines if line.strip() and not line.startswith("#"))
    for path in filter(None, [step.source, *options.also]):
        for number, line in enumerate(step.read(path).decode(errors="replace").splitlines(), 1):
            for word in sorted(rules.keys() & re.findall(r"\w+", line.partition("//")[0])):
                step.warn(f"avoid `{word}`: {rules[word]}", file=path, line=number)
