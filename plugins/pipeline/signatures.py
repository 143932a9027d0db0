"""Check what a stage reads against what the stage before it writes.

Direct3D matches by semantic, and then wants the same register, except after a mesh shader. Vulkan matches by
location alone.
"""

from collections.abc import Iterator
from typing import NamedTuple

from .interface import Element, Interface, Problem

# System values that a stage gets even if the stage before it does not write them.
_GENERATED = frozenset(
    ("PrimitiveID", "IsFrontFace", "SampleIndex", "Coverage", "InnerCoverage", "Barycentrics", "ShadingRate")
) | {"RenderTargetArrayIndex", "ViewPortArrayIndex"}
_ONE_STRUCT = "use one struct for both, or declare the members in the same order"


class Input(NamedTuple):
    """One thing that a stage asks of the stage before it."""

    stage: str
    wanted: Element | tuple[str, str]  # or one of its terms
    is_patch_constant: bool = False


def inputs_of(consumer: Interface) -> Iterator[Input]:
    ports = consumer.incoming
    yield from (Input(consumer.stage, element) for element in ports.elements)
    yield from (Input(consumer.stage, element, is_patch_constant=True) for element in ports.patch_constants)
    yield from (Input(consumer.stage, term) for term in ports.terms)


def problem_with(producer: Interface, asked: Input) -> Problem | None:
    ports, wanted = producer.outgoing, asked.wanted
    before, after = f"the {producer.stage.lower()} shader", f"the {asked.stage.lower()} shader"
    if not isinstance(wanted, Element):
        term, value = wanted
        if (given := dict(ports.terms).get(term, value)) == value:
            return None
        return Problem(f"{term} is {given} in {before}, but {value} in {after}", "make them the same")
    outputs = ports.patch_constants if asked.is_patch_constant else ports.elements
    if producer.stage == "Mesh":
        outputs += ports.patch_constants
    if producer.format == "spirv":
        return _by_location(outputs, wanted, before, after)
    return _by_semantic(outputs, wanted, before, after, is_packed_alike=producer.stage != "Mesh")


def problem_with_position(producer: Interface) -> Problem | None:
    """`producer` comes before a pixel shader, so the rasteriser needs a position from it."""
    if any(element.system_value == "Position" for element in producer.outgoing.elements):
        return None
    return Problem(
        f"the {producer.stage.lower()} shader gives the rasteriser no SV_Position", "add it to the outputs"
    )


def _by_semantic(
    outputs: tuple[Element, ...], wanted: Element, before: str, after: str, *, is_packed_alike: bool
) -> Problem | None:
    named = [each for each in outputs if _same_semantic(each, wanted)]
    if not named:
        return None if wanted.system_value in _GENERATED else _not_written(wanted, before, after)
    # Each stream of a geometry shader may have the semantic, and the game says which one is drawn.
    given = next((each for each in named if each.register == wanted.register), named[0])
    if given.scalar != wanted.scalar or len(given.mask) < len(wanted.mask):
        return _other_type(given, wanted, before, after)
    if not is_packed_alike:
        return None
    if given.register != wanted.register or not given.mask.startswith(wanted.mask):
        return Problem(
            f"{wanted.name} is in register {given.register}.{given.mask} of {before}, "
            f"but {wanted.register}.{wanted.mask} of {after}",
            _ONE_STRUCT,
        )
    if given.used is not None and (unwritten := [c for c in wanted.used or "" if c not in given.used]):
        components = "".join("xyzw"[wanted.mask.index(component)] for component in unwritten)
        return Problem(
            f"{after} reads {wanted.name}.{components}, which {before} declares but never writes",
            "give it a value",
            is_error=False,
        )
    return None


def _by_location(outputs: tuple[Element, ...], wanted: Element, before: str, after: str) -> Problem | None:
    if wanted.register is None:  # a built-in
        return None
    placed = [each for each in outputs if each.register == wanted.register and wanted.mask[0] in each.mask]
    named = [each for each in outputs if each.register is not None and _same_semantic(each, wanted)]
    if named and not set(named) & set(placed):
        return Problem(
            f"{wanted.name} is at location {named[0].register} of {before}, but {wanted.register} of {after}",
            f"{_ONE_STRUCT}, or give them [[vk::location(N)]]",
        )
    if not placed:
        return _not_written(wanted, before, after)
    given = placed[0]
    # Minimum precision is only a hint there, which need not agree.
    if given.scalar.removeprefix("min16") != wanted.scalar.removeprefix("min16"):
        return _other_type(given, wanted, before, after)
    if wanted.mask not in given.mask:
        return _other_type(given, wanted, before, after)
    if given.semantic and wanted.semantic and not named:
        return Problem(
            f"{after} reads {wanted.name} at location {wanted.register}, where {before} writes {given.name}",
            "if that is meant, give both one semantic",
            is_error=False,
        )
    return None


def _same_semantic(a: Element, b: Element) -> bool:
    return bool(a.semantic) and (a.semantic.upper(), a.index) == (b.semantic.upper(), b.index)


def _not_written(wanted: Element, before: str, after: str) -> Problem:
    return Problem(
        f"{after} takes {wanted.name}, which is not an output of {before}",
        "add it to the outputs, or remove it from the inputs",
    )


def _other_type(given: Element, wanted: Element, before: str, after: str) -> Problem:
    return Problem(
        f"{wanted.name} is {given.type} in {before}, but {wanted.type} in {after}", "give both the same type"
    )
