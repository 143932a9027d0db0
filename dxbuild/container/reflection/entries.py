"""Read entry points: their signatures and thread group sizes."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from dxbuild.container.parts.fields import NULL, Names
from dxbuild.container.parts.pipeline import SEMANTICS
from dxbuild.container.parts.signature import Signature
from dxbuild.container.reflection.layouts import MAX_MEMBERS, scalar_name
from dxbuild.container.reflection.metadata import Module
from dxbuild.container.reflection.model import Parameter, Size

_THREADS, _MESH_STATE, _AMPLIFICATION_STATE = 4, 9, 10
_STREAM = 0
_KINDS = Names(8, SEMANTICS)
_SCALARS = {
    "UInt32": "uint",
    "SInt32": "int",
    "Float32": "float",
    "UInt16": "uint16_t",
    "SInt16": "int16_t",
    "Float16": "float16_t",
    "UInt64": "uint64_t",
    "SInt64": "int64_t",
    "Float64": "double",
}
_MINIMUM_PRECISIONS = {
    "Float16": "min16float",
    "Float2_8": "min10float",
    "SInt16": "min16int",
    "UInt16": "min16uint",
}


class Entry(NamedTuple):
    thread_group_size: Size | None
    signatures: list[tuple[Parameter, ...]]  # inputs, outputs, patch constants


def mask_text(mask: int) -> str:
    return "".join(letter for bit, letter in enumerate("xyzw") if mask >> bit & 1)


def parameters(signature: Signature, *, is_output: bool, records_use: bool) -> tuple[Parameter, ...]:
    """Turn a signature part into reflection's terms."""
    return tuple(
        Parameter(
            semantic=row.name,
            index=row.index,
            system_value=None if row.system_value == "Undefined" else row.system_value,
            scalar=_MINIMUM_PRECISIONS.get(row.min_precision) or _SCALARS.get(row.comp_type, "unknown"),
            register=None if row.register == NULL else row.register,
            mask=mask_text(row.mask),
            used=mask_text(row.mask & (~row.exclusive_mask if is_output else row.exclusive_mask))
            if records_use
            else None,
            stream=row.stream,
        )
        for row in signature.parameters
    )


def read_entries(module: Module) -> dict[str, Entry]:
    """Return the entry points by name. A library's own record, which has no name, is left out."""
    entries = {}
    allowance = iter(range(MAX_MEMBERS))  # one item for each row that may be read, in all signatures
    for record in module.named.get("dx.entryPoints", []):
        match record:
            case [_, str(name), signatures, _, properties]:
                nodes = [*module.node(signatures)[:3], None, None, None][:3]
                rows = [tuple(_rows(module, node, allowance)) for node in nodes]
                entries[name] = Entry(_thread_group_size(module, module.tags(properties)), rows)
            case _:
                raise module.fail("a record of dx.entryPoints is malformed")
    entries.pop("", None)
    return entries


def _thread_group_size(module: Module, properties: dict[int, Any]) -> Size | None:
    state = module.node(properties.get(_MESH_STATE, properties.get(_AMPLIFICATION_STATE)))
    match state[0] if state else properties.get(_THREADS):
        case [int(x), int(y), int(z)]:
            return x, y, z
    return None


def _rows(module: Module, signature: Any, allowance: Iterator[int]) -> Iterator[Parameter]:
    for element in module.node(signature):
        match element:
            case [
                _,
                str(name),
                int(component),
                int(kind),
                [_, *_] as indices,
                _,
                _,
                int(width),
                int(row),
                int(column),
                extra,
            ]:
                first_column = column if column < 4 else 0  # -1 if it is in no register
                mask = ((1 << min(width, 4)) - 1) << first_column
            case _:
                raise module.fail("an element of a signature is malformed")
        for number, index in enumerate(indices):
            if next(allowance, None) is None:
                raise module.fail(f"the signatures have over {MAX_MEMBERS} rows")
            yield Parameter(
                semantic=module.text(name),
                index=module.number(index),
                system_value=_KINDS.decode(kind) if kind else None,
                scalar=scalar_name(component, module.native_16_bit),
                register=None if row == NULL else row + number,
                mask=mask_text(mask),
                used=None,
                stream=module.number(module.tags(extra).get(_STREAM, 0)),
            )
