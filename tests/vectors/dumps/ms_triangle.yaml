# Written by dxbuild at db617d3, of a container with the SHA-256 68393fc320b1aa306579bb41dca4ce77c2d4a4eda5e3e94b7d5d8eca89d61053
--- !dxcontainer
Header:
  Hash: [0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0]
  Version:
    Major: 1
    Minor: 0
  PartCount: 6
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
    ViewID: true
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
  Size: 8
  Signature:
    Parameters: []
- Name: OSG1
  Size: 88
  Signature:
    Parameters:
    - Stream: 0
      Name: SV_Position
      Index: 0
      SystemValue: Position
      CompType: Float32
      Register: 0
      Mask: 15
      ExclusiveMask: 0
      MinPrecision: Default
    - Stream: 0
      Name: UV
      Index: 0
      SystemValue: Undefined
      CompType: Float32
      Register: 1
      Mask: 3
      ExclusiveMask: 12
      MinPrecision: Default
- Name: PSG1
  Size: 92
  Signature:
    Parameters:
    - Stream: 0
      Name: ID
      Index: 0
      SystemValue: Undefined
      CompType: UInt32
      Register: 0
      Mask: 1
      ExclusiveMask: 14
      MinPrecision: Default
    - Stream: 0
      Name: SV_CullPrimitive
      Index: 0
      SystemValue: CullPrimitive
      CompType: UInt32
      Register: 4294967295
      Mask: 1
      ExclusiveMask: 14
      MinPrecision: Default
- Name: PSV0
  Size: 160
  PSVInfo:
    Version: 3
    ShaderStage: 13
    GroupSharedBytesUsed: 0
    GroupSharedBytesDependentOnViewID: 0
    PayloadSizeInBytes: 16
    MaxOutputVertices: 3
    MaxOutputPrimitives: 1
    MinimumWaveLaneCount: 0
    MaximumWaveLaneCount: 4294967295
    UsesViewID: 1
    SigPrimVectors: 1
    MeshOutputTopology: 2
    SigInputVectors: 0
    SigOutputVectors: [2, 0, 0, 0]
    NumThreadsX: 3
    NumThreadsY: 1
    NumThreadsZ: 1
    EntryName: mesh
    ResourceStride: 24
    Resources: []
    SigInputElements: []
    SigOutputElements:
    - Name: ""
      Indices: [0]
      StartRow: 0
      Cols: 4
      StartCol: 0
      Allocated: true
      Kind: Position
      ComponentType: Float32
      Interpolation: LinearNoperspective
      DynamicMask: 0x0
      Stream: 0
    - Name: UV
      Indices: [0]
      StartRow: 1
      Cols: 2
      StartCol: 0
      Allocated: true
      Kind: Arbitrary
      ComponentType: Float32
      Interpolation: Linear
      DynamicMask: 0x0
      Stream: 0
    SigPatchOrPrimElements:
    - Name: ID
      Indices: [0]
      StartRow: 0
      Cols: 1
      StartCol: 0
      Allocated: true
      Kind: Arbitrary
      ComponentType: UInt32
      Interpolation: Constant
      DynamicMask: 0x0
      Stream: 0
    - Name: ""
      Indices: [0]
      StartRow: 0
      Cols: 1
      StartCol: 0
      Allocated: false
      Kind: CullPrimitive
      ComponentType: UInt32
      Interpolation: Constant
      DynamicMask: 0x0
      Stream: 0
    OutputVectorMasks:
    - [0x8]
    - []
    - []
    - []
    InputOutputMap:
    - []
    - []
    - []
    - []
- Name: HASH
  Size: 20
  Hash:
    IncludesSource: false
    Digest: [0xB9, 0xEA, 0xFC, 0xA3, 0x18, 0x6C, 0xF6, 0x31, 0x3B, 0xD3, 0xFA, 0xE2, 0xD5, 0x7A, 0xDC,
      0xF0]
...
---
DxbuildFormat: 1
Parts:
- Name: OSG1
  Signature:
    NameOrder: [SV_Position, UV]
- Name: PSG1
  Signature:
    NameOrder: [ID, SV_CullPrimitive]
- Name: PSV0
  PSVInfo:
    PrimitiveMasks: [0x1]
...
