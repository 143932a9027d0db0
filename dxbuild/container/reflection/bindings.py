"""Read the resources in `dx.resources`."""

from collections.abc import Iterator
from typing import Any

from dxbuild.container.parts.fields import NULL
from dxbuild.container.parts.pipeline import RESOURCE_KINDS
from dxbuild.container.reflection.layouts import Layouts, scalar_name
from dxbuild.container.reflection.metadata import Module, Type
from dxbuild.container.reflection.model import Binding, Layout

_LISTS = {"CBV": 2, "Sampler": 3, "SRV": 0, "UAV": 1}  # in the order that Direct3D reports them
_ELEMENT_TYPE, _STRIDE = 0, 1
_TAGGED_FLAGS = {3: "Atomics64", 4: "ReorderCoherent"}
_UAV_FLAGS = ("GloballyCoherent", "Counter", "RasterizerOrdered")
_NORMALISED = {**dict.fromkeys((11, 13, 15), "snorm "), **dict.fromkeys((12, 14, 16), "unorm ")}


def read_bindings(module: Module) -> Iterator[Binding]:
    layouts = Layouts(module)
    lists = module.node(next(iter(module.named.get("dx.resources", [])), None))
    for register_class, position in _LISTS.items():
        for record in module.node(lists[position] if position < len(lists) else None):
            yield _binding(module, layouts, register_class, module.node(record)[:12])


def _binding(module: Module, layouts: Layouts, register_class: str, record: list[Any]) -> Binding:
    match record:
        case [_, symbol, str(name), int(space), int(first), int(count), int(detail), *rest, extra]:
            tags = module.tags(extra)
        case _:
            raise module.fail(f"a record of dx.resources ({register_class}) is malformed")
    pointee = symbol.elements[0] if isinstance(symbol, Type) and symbol.kind == "pointer" else Type("other")
    struct = layouts.without_arrays(pointee)[1]
    binding = Binding(
        name=module.text(name) or None,
        register_class=register_class,
        kind=RESOURCE_KINDS.decode(detail),
        space=None if space == NULL else space,
        register=None if first == NULL else first,
        count=None if count == NULL else count,
    )
    if register_class == "Sampler":
        binding.kind = "SamplerComparison" if detail == 1 else "Sampler"
    elif register_class == "CBV":
        binding.kind = "TBuffer" if tags.get(0) else "CBuffer"
        binding.layout = Layout(detail + -detail % 16, layouts.constants(struct))
    elif binding.kind == "TBuffer":
        members = layouts.constants(struct)
        size = max((member.offset + member.size for member in members or ()), default=0)
        binding.layout = Layout(size + -size % 16, members)
    elif binding.kind == "StructuredBuffer":
        binding.layout = Layout(module.number(tags.get(_STRIDE, 0)), layouts.element(struct, name))
    elif _ELEMENT_TYPE in tags and binding.kind != "RTAccelerationStructure":
        component = module.number(tags[_ELEMENT_TYPE])
        texel = struct.elements[0] if struct.elements else struct
        width = str(texel.count) if texel.kind == "vector" else ""
        binding.element_type = (
            _NORMALISED.get(component, "") + scalar_name(component, module.native_16_bit) + width
        )
    if register_class == "UAV":
        binding.flags = tuple(flag for flag, state in zip(_UAV_FLAGS, rest, strict=False) if state)
        binding.flags += tuple(flag for tag, flag in _TAGGED_FLAGS.items() if tags.get(tag))
    elif rest and binding.kind.startswith("Texture2DMS"):
        binding.sample_count = module.number(rest[0]) or None
    return binding
