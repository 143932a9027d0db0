"""Write a root signature in HLSL's syntax, which DXC compiles back to the same bytes.

DXC has no syntax for the sampler flags of version 1.2, which are spelt as Clang spells them.
"""

import re

from dxbuild.container.parts.fields import NULL
from dxbuild.container.parts.root_signature import Parameter, Range, RootSignature, Sampler
from dxbuild.container.root_check import REGISTER_LETTERS

_SAMPLER_OPTIONS = {
    "filter": ("filter", "FILTER_"),
    "address_u": ("addressU", "TEXTURE_ADDRESS_"),
    "address_v": ("addressV", "TEXTURE_ADDRESS_"),
    "address_w": ("addressW", "TEXTURE_ADDRESS_"),
    "mip_lod_bias": ("mipLODBias", None),
    "max_anisotropy": ("maxAnisotropy", None),
    "comparison_func": ("comparisonFunc", "COMPARISON_"),
    "border_color": ("borderColor", "STATIC_BORDER_COLOR_"),
    "min_lod": ("minLOD", None),
    "max_lod": ("maxLOD", None),
}
_DEFAULT_SAMPLER = Sampler(shader_register=0, register_space=0, shader_visibility="All")


def root_signature_text(root: RootSignature) -> str:
    """One element on each line. Options that have their defaults are left out."""
    flags = " | ".join(_constant(flag.replace("CBVSRVUAV", "CbvSrvUav")) for flag in root.flags)
    lines = [f"RootFlags({flags})"] if flags else []
    return ",\n".join([*lines, *map(_parameter, root.parameters), *map(_sampler, root.samplers)])


def _constant(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).upper()


def _call(name: str, arguments: list[str], space: int = 0, visibility: str = "All") -> str:
    if space:
        arguments.append(f"space={space}")
    if visibility != "All":
        arguments.append(f"visibility=SHADER_VISIBILITY_{visibility.upper()}")
    return f"{name}({', '.join(arguments)})"


def _flags(flags: tuple[str, ...]) -> list[str]:
    return [f"flags={' | '.join(flags)}"] if flags else []


def _parameter(parameter: Parameter) -> str:
    kind, visibility = parameter.parameter_type, parameter.shader_visibility
    if constants := parameter.constants:
        arguments = [f"num32BitConstants={constants.count}", f"b{constants.shader_register}"]
        return _call("RootConstants", arguments, constants.register_space, visibility)
    if descriptor := parameter.descriptor:
        arguments = [f"{REGISTER_LETTERS[kind]}{descriptor.shader_register}", *_flags(descriptor.flags)]
        return _call(kind, arguments, descriptor.register_space, visibility)
    return _call(kind, list(map(_range, parameter.table.ranges if parameter.table else ())), 0, visibility)


def _range(of: Range) -> str:
    count, offset = of.num_descriptors, of.offset_in_descriptors_from_table_start
    arguments = [f"{REGISTER_LETTERS.get(of.register_class, '?')}{of.base_shader_register}"]
    if count != 1:
        arguments.append(f"numDescriptors={'unbounded' if count == NULL else count}")
    if offset != NULL:
        arguments.append(f"offset={offset}")
    return _call(of.register_class, arguments + _flags(of.flags), of.register_space)


def _sampler(sampler: Sampler) -> str:
    arguments = [f"s{sampler.shader_register}"]
    for field, (option, prefix) in _SAMPLER_OPTIONS.items():
        if (value := getattr(sampler, field)) != getattr(_DEFAULT_SAMPLER, field):
            arguments.append(f"{option}={prefix + _constant(value) if prefix else value}")
    arguments += _flags(tuple(flag.removeprefix("SAMPLER_FLAG_") for flag in sampler.flags))
    return _call("StaticSampler", arguments, sampler.register_space, sampler.shader_visibility)
