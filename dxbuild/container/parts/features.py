"""SFI0: the optional hardware features that a shader needs (`ShaderFeatureInfo_*` in DxilConstants.h)."""

from dxbuild.container.parts.fields import Flags
from dxbuild.container.parts.layout import Reader

FEATURES = Flags(
    64,
    """Doubles ComputeShadersPlusRawAndStructuredBuffers UAVsAtEveryStage Max64UAVs MinimumPrecision
    DX11_1_DoubleExtensions DX11_1_ShaderExtensions LEVEL9ComparisonFiltering TiledResources StencilRef
    InnerCoverage TypedUAVLoadAdditionalFormats ROVs ViewportAndRTArrayIndexFromAnyShaderFeedingRasterizer
    WaveOps Int64Ops ViewID Barycentrics NativeLowPrecision ShadingRate Raytracing_Tier_1_1 SamplerFeedback
    AtomicInt64OnTypedResource AtomicInt64OnGroupShared DerivativesInMeshAndAmpShaders
    ResourceDescriptorHeapIndexing SamplerDescriptorHeapIndexing RESERVED AtomicInt64OnHeapResource
    AdvancedTextureOps WriteableMSAATextures SampleCmpWithGradientOrBias ExtendedCommandInfo NextUnusedBit
    UsesDerivatives=40 RequiresGroup""",
    listed=34,
)


def decode(data: bytes) -> tuple[str, ...]:
    """Return the name of each bit that is set."""
    return FEATURES.decode(int.from_bytes(Reader("SFI0", data).read(8, "the feature bits"), "little"))


def encode(features: tuple[str, ...]) -> bytes:
    return FEATURES.encode(features).to_bytes(8, "little")
