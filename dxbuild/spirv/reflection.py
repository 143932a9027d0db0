"""Reflection for engines, from a SPIR-V module's bytes alone."""

import math
from collections.abc import Iterator

from dxbuild.container.reflection.model import Function
from dxbuild.spirv import stages
from dxbuild.spirv.descriptors import read_descriptors
from dxbuild.spirv.grammar import CAPABILITIES, Decoration
from dxbuild.spirv.layouts import Layouts, scalar_name
from dxbuild.spirv.model import Descriptor, SpecializationConstant, SpirvReflection, StageVariable
from dxbuild.spirv.module import EntryPoint, Module, number

__all__ = ["Descriptor", "SpecializationConstant", "SpirvReflection", "StageVariable", "reflect"]

# Direct3D's name for the feature that a capability stands for.
_FEATURES = {
    "Float64": "Doubles",
    "Int64": "Int64Ops",
    "Float16": "NativeLowPrecision",
    "Int16": "NativeLowPrecision",
    "SparseResidency": "TiledResources",
    "MinLod": "TiledResources",
    "StencilExportEXT": "StencilRef",
    "FragmentFullyCoveredEXT": "InnerCoverage",
    "FragmentShaderPixelInterlockEXT": "ROVs",
    "FragmentShaderSampleInterlockEXT": "ROVs",
    "FragmentShaderShadingRateInterlockEXT": "ROVs",
    "ShaderViewportIndexLayerEXT": "ViewportAndRTArrayIndexFromAnyShaderFeedingRasterizer",
    "MultiView": "ViewID",
    "FragmentBarycentricKHR": "Barycentrics",
    "FragmentShadingRateKHR": "ShadingRate",
    "RayQueryKHR": "Raytracing_Tier_1_1",
    **{name: "WaveOps" for name in CAPABILITIES.values() if name.startswith("GroupNonUniform")},
}


def reflect(data: bytes) -> SpirvReflection:
    """Describe a module. Look at `complete`: a stripped one lacks names.

    As with DXIL, ray tracing shaders are a Library, whose entry points are in `functions`. So is any
    module that has not exactly one entry point.
    """
    module = Module(data)
    layouts = Layouts(module)
    descriptors = read_descriptors(module, layouts)
    entry = _only_entry(module)
    interface = stages.read_interface(module, layouts, entry) if entry else stages.Interface()
    functions = () if entry else tuple(_functions(module, layouts, descriptors))
    capabilities = tuple(CAPABILITIES.get(each, str(each)) for each in module.capabilities)
    missing = list(dict.fromkeys(layouts.missing))
    if any(descriptor.name is None for descriptor in descriptors):
        missing.insert(0, "the names of resources")
    return SpirvReflection(
        complete=not missing,
        missing=tuple(missing),
        stage=stages.stage_of(entry) if entry else "Library",
        profile="spirv_{}_{}".format(*module.version),
        entry=entry.name if entry else None,
        features=tuple(dict.fromkeys(_FEATURES[name] for name in capabilities if name in _FEATURES)),
        thread_group_size=stages.thread_group_size(module, entry) if entry else None,
        bindings=tuple(each for each in descriptors if each.kind not in ("PushConstant", "ShaderRecord")),
        inputs=interface.inputs,
        outputs=interface.outputs,
        patch_constants=interface.patch_constants,
        functions=functions,
        push_constants=tuple(each for each in descriptors if each.kind == "PushConstant"),
        shader_records=tuple(each for each in descriptors if each.kind == "ShaderRecord"),
        specialization_constants=tuple(_specialization_constants(module)),
        capabilities=capabilities,
        extensions=tuple(module.extensions),
    )


def _only_entry(module: Module) -> EntryPoint | None:
    match module.entry_points:
        case [entry] if stages.stage_of(entry) not in stages.RAY_STAGES:
            return entry
    return None


def _functions(module: Module, layouts: Layouts, descriptors: list[Descriptor]) -> Iterator[Function]:
    resources: dict[str, list[str]] = {entry.name: [] for entry in module.entry_points}
    for descriptor in descriptors:
        if descriptor.name:
            for user in descriptor.used_by:
                resources[user].append(descriptor.name)
    for entry in module.entry_points:
        interface = stages.read_interface(module, layouts, entry)
        yield Function(
            name=entry.name,
            mangled_name=entry.name,
            stage=stages.stage_of(entry),
            resources=tuple(resources[entry.name]),
            unresolved_calls=(),
            features=(),
            payload_size=0,
            attribute_size=0,
            thread_group_size=stages.thread_group_size(module, entry),
            inputs=interface.inputs,
            outputs=interface.outputs,
            patch_constants=interface.patch_constants,
        )


def _specialization_constants(module: Module) -> Iterator[SpecializationConstant]:
    for constant, (of, value) in module.constants.items():
        if (chosen := number(module.decorations(constant), Decoration.SpecId)) is not None:
            yield SpecializationConstant(
                id=chosen,
                name=module.name(constant) or None,
                scalar=scalar_name(of),
                default=value if math.isfinite(value) else str(value),
            )
