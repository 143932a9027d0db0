"""Fail a shader that has too many instructions or bindings, or needs a feature that the game does not."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from math import inf

import dxbuild
from dxbuild.container import Container

_INSTRUCTIONS = ("total", "arithmetic", "texture", "memory", "wave", "branch", "other")
_BINDINGS = ("total", "cbv", "srv", "uav", "sampler")
_UNBOUNDED = 0xFFFFFFFF


@dataclass
class Options:
    instructions: int | dict[str, int] | None = None  # a number limits the total
    bindings: int | dict[str, int] | None = None
    allow_features: list[str] | None = None
    forbid_features: list[str] = field(default_factory=list)
    # Counting is slow, and many variants have the same program.
    counted: dict[bytes, dict[str, int]] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        from dxbuild.container.parts import features

        limited = _limits(self.instructions) or _limits(self.bindings) or self.forbid_features
        if not limited and self.allow_features is None:
            raise dxbuild.DxbuildError(
                "no limit is set", remedy="set instructions, bindings, allow_features or forbid_features"
            )
        _check_names("kind of instruction", list(_limits(self.instructions)), _INSTRUCTIONS)
        _check_names("kind of binding", list(_limits(self.bindings)), _BINDINGS)
        known = tuple(name for name in features.decode(b"\xff" * 8) if name[0].isupper())
        _check_names("feature", [*(self.allow_features or ()), *self.forbid_features], known)


@dxbuild.hookimpl
def dxbuild_options() -> type:
    return Options


@dxbuild.hookimpl
def dxbuild_output_ready(data: bytes, step: dxbuild.Step, options: Options) -> None:
    # A prebuilt library is someone else's, and LLVM may abort on its bitcode.
    if step.format != "dxil" or step.kind == "rootsig" or (step.source or "").lower().endswith(".dxil"):
        return
    for excess in _excesses(Container.parse(data), options):
        step.error(f"'{step.target}' {excess}", file=step.source, remedy="simplify it, or change the budget")


def _excesses(container: Container, options: Options) -> Iterator[str]:
    from dxbuild.container.parts import features

    if limits := _limits(options.instructions):
        from dxbuild.ir.stats import instruction_counts

        if (key := hashlib.sha256(container["DXIL"]).digest()) not in options.counted:
            if len(options.counted) > 50_000:
                options.counted.clear()
            options.counted[key] = instruction_counts(container.to_bytes())
        yield from _over(options.counted[key], limits, "instructions")
    if limits := _limits(options.bindings):
        yield from _over(_binding_counts(container), limits, "bindings")
    allowed = options.allow_features
    for feature in features.decode(container["SFI0"]) if "SFI0" in container else ():
        if feature in options.forbid_features or (allowed is not None and feature not in allowed):
            yield f"needs the feature {feature}, which the budget does not allow"


def _binding_counts(container: Container) -> dict[str, float]:
    """Count descriptors: an array takes one for each element."""
    from dxbuild.container.reflection import reflect
    from dxbuild.container.typed import decode_part

    sizes: list[tuple[str, float]]
    if "PSV0" in container:  # much quicker than reflection, but libraries have none
        sizes = [
            (
                each.register_class,
                inf if each.upper_bound == _UNBOUNDED else each.upper_bound - each.lower_bound + 1,
            )
            for each in decode_part(container, "PSV0").resources
        ]
    else:
        sizes = [(each.register_class, each.count or inf) for each in reflect(container).bindings]
    return {kind: sum(size for of, size in sizes if kind in ("total", of.lower())) for kind in _BINDINGS}


def _over(counts: Mapping[str, float], limits: dict[str, int], things: str) -> Iterator[str]:
    for kind, limit in limits.items():
        if counts[kind] > limit:
            count = "an unbounded array of" if counts[kind] == inf else counts[kind]
            yield f"has {count} {things if kind == 'total' else f'{kind} {things}'}; the budget is {limit}"


def _limits(option: int | dict[str, int] | None) -> dict[str, int]:
    return {"total": option} if isinstance(option, int) else option or {}


def _check_names(what: str, names: list[str], known: tuple[str, ...]) -> None:
    if (wrong := next((name for name in names if name not in known), None)) is not None:
        import difflib

        near = difflib.get_close_matches(wrong, known, n=1)
        remedy = f"did you mean '{near[0]}'?" if near else f"the choices are {', '.join(known)}"
        raise dxbuild.DxbuildError(f"unknown {what} '{wrong}'", remedy=remedy)
