"""Recover the order of a signature's names, which obj2yaml drops and the validator insists on."""

from msgspec.structs import replace

from dxbuild.container.parts.pipeline import Element
from dxbuild.container.parts.signature import Signature, encode


def restore_name_order(signature: Signature, elements: tuple[Element, ...], size: int) -> Signature:
    """PSV0's `elements` are in declaration order. The old `size` shows if a part predates validator 1.7."""
    spellings = {row.name.casefold(): row.name for row in signature.parameters}
    declared = [
        (each.name or spellings.get(each.semantic.casefold(), each.semantic), each) for each in elements
    ]
    shared = replace(signature, name_order=tuple(dict.fromkeys(name for name, _ in declared)))

    # Until 1.7 only system values shared their names, and the part was not padded.
    order: list[str] = []
    copies: dict[tuple[str, int, int], int] = {}
    for name, element in declared:
        if element.name or name not in order:
            order.append(name)
        copies |= {(name, element.stream, index): order.count(name) - 1 for index in element.indices}
    used = tuple(copies.get((row.name, row.stream, row.index), 0) for row in signature.parameters)
    legacy = replace(signature, name_order=tuple(order), name_copies=used, unpadded=True)
    return legacy if len(encode(shared)) != size == len(encode(legacy)) else shared
