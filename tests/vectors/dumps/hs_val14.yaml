# Written by dxbuild at db617d3, of a container with the SHA-256 c53d2ddbeea791ac87b009b8ea88b76829072ea957b3a488f6283e7315650c10
--- !dxcontainer
Header:
  Hash: [0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0]
  Version:
    Major: 1
    Minor: 0
  PartCount: 5
Parts:
- Name: SFI0
  Size: 8
  Flags:
    Doubles: false
    ComputeShadersPlusRawAndStructuredBuffers: false
    UAVsAtEveryStage: false
    Max64UAVs: false
    MinimumPrecision: false
    DX11_1_DoubleExtensions: false
    DX11_1_ShaderExtensions: false
    LEVEL9ComparisonFiltering: false
    TiledResources: false
    StencilRef: false
    InnerCoverage: false
    TypedUAVLoadAdditionalFormats: false
    ROVs: false
    ViewportAndRTArrayIndexFromAnyShaderFeedingRasterizer: false
    WaveOps: false
    Int64Ops: false
    ViewID: false
    Barycentrics: false
    NativeLowPrecision: false
    ShadingRate: false
    Raytracing_Tier_1_1: false
    SamplerFeedback: false
    AtomicInt64OnTypedResource: false
    AtomicInt64OnGroupShared: false
    DerivativesInMeshAndAmpShaders: false
    ResourceDescriptorHeapIndexing: false
    SamplerDescriptorHeapIndexing: false
    RESERVED: false
    AtomicInt64OnHeapResource: false
    AdvancedTextureOps: false
    WriteableMSAATextures: false
    SampleCmpWithGradientOrBias: false
    ExtendedCommandInfo: false
    NextUnusedBit: false
- Name: ISG1
  Size: 49
  Signature:
    Parameters:
    - Stream: 0
      Name: POSITION
      Index: 0
      SystemValue: Undefined
      CompType: Float32
      Register: 0
      Mask: 7
      ExclusiveMask: 0
      MinPrecision: Default
- Name: OSG1
  Size: 49
  Signature:
    Parameters:
    - Stream: 0
      Name: POSITION
      Index: 0
      SystemValue: Undefined
      CompType: Float32
      Register: 0
      Mask: 7
      ExclusiveMask: 248
      MinPrecision: Default
- Name: PSG1
  Size: 207
  Signature:
    Parameters:
    - Stream: 0
      Name: SV_TessFactor
      Index: 0
      SystemValue: FinalTriEdgeTessfactor
      CompType: Float32
      Register: 0
      Mask: 8
      ExclusiveMask: 247
      MinPrecision: Default
    - Stream: 0
      Name: LIFT
      Index: 0
      SystemValue: Undefined
      CompType: Float32
      Register: 0
      Mask: 7
      ExclusiveMask: 248
      MinPrecision: Default
    - Stream: 0
      Name: SV_TessFactor
      Index: 1
      SystemValue: FinalTriEdgeTessfactor
      CompType: Float32
      Register: 1
      Mask: 8
      ExclusiveMask: 247
      MinPrecision: Default
    - Stream: 0
      Name: SV_TessFactor
      Index: 2
      SystemValue: FinalTriEdgeTessfactor
      CompType: Float32
      Register: 2
      Mask: 8
      ExclusiveMask: 247
      MinPrecision: Default
    - Stream: 0
      Name: SV_InsideTessFactor
      Index: 0
      SystemValue: FinalTriInsideTessfactor
      CompType: Float32
      Register: 3
      Mask: 1
      ExclusiveMask: 254
      MinPrecision: Default
- Name: PSV0
  Size: 208
  PSVInfo:
    Version: 1
    ShaderStage: 3
    InputControlPointCount: 3
    OutputControlPointCount: 3
    TessellatorDomain: 2
    TessellatorOutputPrimitive: 3
    MinimumWaveLaneCount: 0
    MaximumWaveLaneCount: 4294967295
    UsesViewID: 0
    SigPatchConstOrPrimVectors: 4
    SigInputVectors: 1
    SigOutputVectors: [1, 0, 0, 0]
    ResourceStride: 16
    Resources: []
    SigInputElements:
    - Name: POSITION
      Indices: [0]
      StartRow: 0
      Cols: 3
      StartCol: 0
      Allocated: true
      Kind: Arbitrary
      ComponentType: Float32
      Interpolation: Linear
      DynamicMask: 0x0
      Stream: 0
    SigOutputElements:
    - Name: POSITION
      Indices: [0]
      StartRow: 0
      Cols: 3
      StartCol: 0
      Allocated: true
      Kind: Arbitrary
      ComponentType: Float32
      Interpolation: Linear
      DynamicMask: 0x0
      Stream: 0
    SigPatchOrPrimElements:
    - Name: ""
      Indices: [0, 1, 2]
      StartRow: 0
      Cols: 1
      StartCol: 3
      Allocated: true
      Kind: TessFactor
      ComponentType: Float32
      Interpolation: Undefined
      DynamicMask: 0x0
      Stream: 0
    - Name: ""
      Indices: [0]
      StartRow: 3
      Cols: 1
      StartCol: 0
      Allocated: true
      Kind: InsideTessFactor
      ComponentType: Float32
      Interpolation: Undefined
      DynamicMask: 0x0
      Stream: 0
    - Name: LIFT
      Indices: [0]
      StartRow: 0
      Cols: 3
      StartCol: 0
      Allocated: true
      Kind: Arbitrary
      ComponentType: Float32
      Interpolation: Undefined
      DynamicMask: 0x0
      Stream: 0
    InputOutputMap:
    - [0x1, 0x2, 0x4, 0x0]
    - []
    - []
    - []
    InputPatchMap: [0x1, 0x2, 0x8C, 0x0]
...
---
DxbuildFormat: 1
Parts:
- Name: ISG1
  Signature:
    NameOrder: [POSITION]
    Unpadded: true
- Name: OSG1
  Signature:
    NameOrder: [POSITION]
    Unpadded: true
- Name: PSG1
  Signature:
    NameOrder: [SV_TessFactor, SV_InsideTessFactor, LIFT]
    Unpadded: true
...
