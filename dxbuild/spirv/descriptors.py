"""Describe the resources and push constants of a module, as the HLSL that DXC makes them from."""

import re
from math import prod

from dxbuild.container.reflection.model import Layout, Member
from dxbuild.spirv import binary
from dxbuild.spirv.grammar import IMAGE_FORMATS, Decoration, Op, Storage
from dxbuild.spirv.layouts import Layouts, end_of, scalar_name
from dxbuild.spirv.model import Descriptor
from dxbuild.spirv.module import Module, Type, Variable, number

_RESOURCE_STORAGE = (Storage.UniformConstant, Storage.Uniform, Storage.StorageBuffer)
_UNBOUND_KINDS: dict[int, str] = {
    Storage.PushConstant: "PushConstant",
    Storage.ShaderRecordBufferKHR: "ShaderRecord",
}
_TEXTURES = {0: "Texture1D", 1: "Texture2D", 2: "Texture3D", 3: "TextureCube", 4: "Texture2D"}
_BUFFER_DIMENSION, _SUBPASS_DIMENSION = 5, 6
_WITHOUT_SAMPLER = 2
# DXC's names for the types and variables that it makes up.
_BLOCK_OF_ONE_STRUCT = re.compile(
    r"type\.(?:ConstantBuffer|TextureBuffer|PushConstant|ShaderRecordBuffer\w*)\.(?P<struct>.+)"
)
_RAW_BUFFER = re.compile(r"type\.(?:RW|RasterizerOrdered)?ByteAddressBuffer|(?:\w+ )?\w*byteaddressbuffer")
_COUNTER_PREFIX = "counter.var."


def read_descriptors(module: Module, layouts: Layouts) -> list[Descriptor]:
    """Return them in the order of their declarations, push constants and shader records among them."""
    names = {module.name(variable) for variable in module.variables}
    counters = {number(module.decorations(each), Decoration.CounterBuffer) for each in module.variables}
    descriptors = []
    for variable in module.variables.values():
        if variable.storage not in _RESOURCE_STORAGE and variable.storage not in _UNBOUND_KINDS:
            continue
        descriptor = _descriptor(module, layouts, variable)
        name = descriptor.name or ""
        if variable.id in counters or name.startswith(_COUNTER_PREFIX):
            descriptor.kind, descriptor.layout = "Counter", None
        if Decoration.CounterBuffer in module.decorations(variable.id) or _COUNTER_PREFIX + name in names:
            descriptor.flags += ("Counter",)
        descriptors.append(descriptor)
    return descriptors


def _descriptor(module: Module, layouts: Layouts, variable: Variable) -> Descriptor:
    decorations = module.decorations(variable.id)
    arrays, of = layouts.without_arrays(variable.type)
    descriptor = Descriptor(
        name=module.name(variable.id) or None,
        register_class="SRV",
        kind="Unknown",
        space=number(decorations, Decoration.DescriptorSet),
        register=number(decorations, Decoration.Binding),
        count=prod(map(layouts.length, arrays)) or None,
        flags=("GloballyCoherent",) if Decoration.Coherent in decorations else (),
        descriptor_type=None,
        input_attachment=number(decorations, Decoration.InputAttachmentIndex),
        used_by=tuple(entry.name for entry in module.users[variable.id]),
    )
    match of.opcode:
        case Op.TypeSampler:
            descriptor.register_class = descriptor.kind = "Sampler"
            descriptor.descriptor_type = "SAMPLER"
        case Op.TypeAccelerationStructureKHR:
            descriptor.kind = "RTAccelerationStructure"
            descriptor.descriptor_type = "ACCELERATION_STRUCTURE_KHR"
        case Op.TypeImage:
            _describe_image(descriptor, of)
        case Op.TypeSampledImage if of.elements[0].opcode == Op.TypeImage:
            _describe_image(descriptor, of.elements[0])
            if descriptor.descriptor_type == "SAMPLED_IMAGE":
                descriptor.descriptor_type = "COMBINED_IMAGE_SAMPLER"
        case Op.TypeStruct if variable.storage != Storage.UniformConstant:
            # A block of GLSL need not have a name beside its type's.
            descriptor.name = descriptor.name or module.name(of.id) or None
            if variable.storage == Storage.StorageBuffer or Decoration.BufferBlock in module.decorations(
                of.id
            ):
                _describe_storage_buffer(descriptor, module, layouts, variable, of)
            else:
                _describe_constants(descriptor, module, layouts, variable, of)
    return descriptor


def _describe_image(descriptor: Descriptor, image: Type) -> None:
    dimension, _, is_array, is_multisampled, sampling, image_format = image.operands[:6]
    is_written = sampling == _WITHOUT_SAMPLER and dimension != _SUBPASS_DIMENSION
    descriptor.register_class = "UAV" if is_written else "SRV"
    descriptor.element_type = scalar_name(image.elements[0])
    descriptor.image_format = IMAGE_FORMATS.get(image_format, str(image_format)) if image_format else None
    samples = "MS" if is_multisampled else ""
    if dimension == _SUBPASS_DIMENSION:
        descriptor.kind, descriptor.descriptor_type = f"SubpassInput{samples}", "INPUT_ATTACHMENT"
    elif dimension == _BUFFER_DIMENSION:
        descriptor.kind = "TypedBuffer"
        descriptor.descriptor_type = "STORAGE_TEXEL_BUFFER" if is_written else "UNIFORM_TEXEL_BUFFER"
    else:
        descriptor.kind = _TEXTURES.get(dimension, "Texture") + samples + ("Array" if is_array else "")
        descriptor.descriptor_type = "STORAGE_IMAGE" if is_written else "SAMPLED_IMAGE"


def _describe_constants(
    descriptor: Descriptor, module: Module, layouts: Layouts, variable: Variable, block: Type
) -> None:
    members = _members(descriptor, module, layouts, block)
    descriptor.register_class = "CBV"
    if variable.storage in _UNBOUND_KINDS:
        descriptor.kind = _UNBOUND_KINDS[variable.storage]
        descriptor.layout = _rounded_up(members, 4)
    else:
        descriptor.kind, descriptor.descriptor_type = "CBuffer", "UNIFORM_BUFFER"
        descriptor.layout = _rounded_up(members, 16)


def _describe_storage_buffer(
    descriptor: Descriptor, module: Module, layouts: Layouts, variable: Variable, block: Type
) -> None:
    own = module.decorations(variable.id)
    of_members = [module.decorations(block.id, position) for position in range(len(block.elements))]
    is_read_only = Decoration.NonWritable in own or all(Decoration.NonWritable in each for each in of_members)
    descriptor.register_class = "SRV" if is_read_only else "UAV"
    descriptor.descriptor_type = "STORAGE_BUFFER"
    if of_members and all(Decoration.Coherent in each for each in of_members):
        descriptor.flags = ("GloballyCoherent",)
    type_names = module.name(block.id), binary.string(own.get(Decoration.UserTypeGOOGLE, ()))
    if any(_RAW_BUFFER.fullmatch(name) for name in type_names):
        descriptor.kind = "RawBuffer"
    elif [each.opcode for each in block.elements] == [Op.TypeRuntimeArray]:
        (array,) = block.elements
        element = layouts.member(descriptor.name or "", array.elements[0], of_members[0], 0, 0)
        descriptor.kind, descriptor.layout = "StructuredBuffer", Layout(layouts.stride(array), (element,))
    elif is_read_only and type_names[0].startswith("type."):
        descriptor.kind = "TBuffer"
        descriptor.layout = _rounded_up(_members(descriptor, module, layouts, block), 16)
    else:
        descriptor.kind, descriptor.layout = "StorageBuffer", _rounded_up(layouts.fields(block), 1)


def _members(descriptor: Descriptor, module: Module, layouts: Layouts, block: Type) -> tuple[Member, ...]:
    """As in DXIL's reflection, `ConstantBuffer<T> x` has the one member `x`, of type T."""
    members = layouts.fields(block)
    if match := _BLOCK_OF_ONE_STRUCT.fullmatch(module.name(block.id)):
        name = descriptor.name or ""
        return (Member(name=name, type=match["struct"], offset=0, size=end_of(members), members=members),)
    return members


def _rounded_up(members: tuple[Member, ...], unit: int) -> Layout:
    size = end_of(members)
    return Layout(size + -size % unit, members)
