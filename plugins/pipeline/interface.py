"""What other stages see of a shader. Most variants of a target have the same, whatever their code."""

import hashlib
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct

from dxbuild.container import Container
from dxbuild.container.reflection import Binding, Member, Parameter, Reflection
from dxbuild.container.typed import decode_part
from dxbuild.spirv.model import Descriptor, SpirvReflection

from .. import _notes


class Problem(NamedTuple):
    """What a check found, in words that name the stages. `check` adds the shaders' names."""

    text: str
    remedy: str
    is_error: bool = True


class Element(Struct, frozen=True, array_like=True):
    """One row of a signature. In SPIR-V, `register` is its location."""

    semantic: str
    index: int
    system_value: str | None
    scalar: str
    register: int | None
    mask: str
    used: str | None

    @property
    def name(self) -> str:
        if self.system_value and not self.index:
            return self.semantic
        return f"{self.semantic}{self.index}" if self.semantic else f"location {self.register}"

    @property
    def type(self) -> str:
        return self.scalar if len(self.mask) == 1 else f"{self.scalar}{len(self.mask)}"


class Ports(Struct, frozen=True, array_like=True, cache_hash=True):
    """What a stage takes from the one before it, or hands to the one after."""

    elements: tuple[Element, ...]
    patch_constants: tuple[Element, ...]  # or a mesh shader's primitive attributes
    terms: tuple[tuple[str, str], ...]  # what both sides must state alike, such as a payload's size


class Field(Struct, frozen=True, array_like=True):
    """A scalar, vector or matrix in a buffer, or an array of them."""

    name: str  # with the structs around it: fog.colour
    type: str  # with its order and strides
    offset: int
    size: int


class Resource(Struct, frozen=True, array_like=True, cache_hash=True):
    """A binding. In SPIR-V, `space` is its set and `register` its binding; push constants have neither."""

    name: str | None
    register_class: str
    kind: str
    descriptor_type: str | None
    space: int | None
    register: int | None
    count: int | None  # None if unbounded
    flags: tuple[str, ...]
    stride: int | None  # of a structured buffer
    fields: tuple[Field, ...]


class Interface(Struct, frozen=True, array_like=True, cache_hash=True):
    """`stage` is as reflection names it: Vertex, Pixel."""

    format: str
    stage: str
    incoming: Ports
    outgoing: Ports
    resources: tuple[Resource, ...]
    features: tuple[str, ...]


class Note(NamedTuple):
    """A root signature target has no `interface`. `root` is the digest of a root signature, if any."""

    interface: Interface | None
    root: str | None


def note_of(data: bytes, reflection: Reflection | None) -> str:
    container = Container() if isinstance(reflection, SpirvReflection) else Container.parse(data)
    root = hashlib.sha256(container["RTS0"]).hexdigest()[:16] if "RTS0" in container else None
    return _notes.pack(Note(_interface(container, reflection) if reflection else None, root))


@lru_cache(maxsize=4096)
def read_note(note: str) -> Note:
    return _notes.unpack(note, Note)


def _interface(container: Container, reflection: Reflection) -> Interface:
    stage, bindings, format = reflection.stage, reflection.bindings, "dxil"
    if isinstance(reflection, SpirvReflection):
        bindings = tuple(each for each in reflection.bindings + reflection.push_constants if each.used_by)
        format = "spirv"
    patch = _elements(reflection.patch_constants)
    taken, given = _terms(container)
    return Interface(
        format=format,
        stage=stage,
        incoming=Ports(_elements(reflection.inputs), patch if stage == "Domain" else (), taken),
        outgoing=Ports(_elements(reflection.outputs), () if stage == "Domain" else patch, given),
        resources=tuple(map(_resource, bindings)),
        features=reflection.features,
    )


def _elements(rows: tuple[Parameter, ...]) -> tuple[Element, ...]:
    return tuple(
        Element(row.semantic, row.index, row.system_value, row.scalar, row.register, row.mask, row.used)
        for row in rows
    )


def _terms(container: Container) -> tuple[tuple[tuple[str, str], ...], tuple[tuple[str, str], ...]]:
    """Return the terms on which a shader takes its inputs, and those on which it gives its outputs."""
    if "PSV0" not in container:
        return (), ()
    info = decode_part(container, "PSV0")
    domain = ("the domain", info.tessellator_domain.lower())
    payload = ("the payload's size", f"{info.payload_size_in_bytes} bytes")
    points = "the number of control points"
    match info.shader_stage:
        case "Hull":
            return (), (domain, (points, str(info.output_control_point_count)))
        case "Domain" if info.input_control_point_count:  # one with no OutputPatch takes any number
            return (domain, (points, str(info.input_control_point_count))), ()
        case "Domain":
            return (domain,), ()
        case "Amplification":
            return (), (payload,)
        case "Mesh" if info.payload_size_in_bytes:
            return (payload,), ()
    return (), ()


def _resource(binding: Binding) -> Resource:
    layout = binding.layout
    members = layout.members or () if layout else ()
    is_structured = binding.kind == "StructuredBuffer"
    # The one member of ConstantBuffer<T> or StructuredBuffer<T> is the resource itself.
    if len(members) == 1 and members[0].name == binding.name and members[0].scalar is None:
        members = members[0].members
    return Resource(
        name=binding.name,
        register_class=binding.register_class,
        kind=binding.kind,
        descriptor_type=binding.descriptor_type if isinstance(binding, Descriptor) else None,
        space=binding.space,
        register=binding.register,
        count=binding.count,
        flags=binding.flags,
        stride=layout.size if layout and is_structured else None,
        fields=tuple(_fields(members, "", "")),
    )


def _fields(members: tuple[Member, ...], prefix: str, outer_strides: str) -> Iterator[Field]:
    for member in members:
        strides = outer_strides + (f" every {member.array_stride} bytes" if member.array else "")
        if member.scalar is None:
            yield from _fields(member.members, f"{prefix}{member.name}." if member.name else prefix, strides)
        elif member.name:
            order = "row_major " if member.matrix_order == "row_major" else ""
            bits = f" : {member.bit_width} from bit {member.bit_offset}" if member.bit_width else ""
            yield Field(
                prefix + member.name, order + member.type + bits + strides, member.offset, member.size
            )
