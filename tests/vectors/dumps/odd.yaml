# Written by dxbuild at db617d3, of a container with the SHA-256 d21d66a8c7eb745b763279fa9e47e5617c4a5dc6d4f8b38d57fcef1a9e8d6255
--- !dxcontainer
Header:
  Hash: [0x1, 0x1, 0x1, 0x1, 0x1, 0x1, 0x1, 0x1, 0x1, 0x1, 0x1, 0x1, 0x1, 0x1, 0x1, 0x1]
  Version:
    Major: 1
    Minor: 0
  PartCount: 9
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
  Size: 128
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
      Name: TEXCOORD
      Index: 0
      SystemValue: Undefined
      CompType: Float32
      Register: 1
      Mask: 3
      ExclusiveMask: 3
      MinPrecision: Default
    - Stream: 0
      Name: TEXCOORD
      Index: 1
      SystemValue: Undefined
      CompType: Float32
      Register: 1
      Mask: 12
      ExclusiveMask: 12
      MinPrecision: Default
- Name: OSG1
  Size: 52
  Signature:
    Parameters:
    - Stream: 0
      Name: SV_Target
      Index: 0
      SystemValue: Target
      CompType: Float32
      Register: 0
      Mask: 15
      ExclusiveMask: 0
      MinPrecision: Default
- Name: PSV0
  Size: 276
  PSVInfo:
    Version: 3
    ShaderStage: 0
    DepthOutput: 0
    SampleFrequency: 0
    MinimumWaveLaneCount: 0
    MaximumWaveLaneCount: 4294967295
    UsesViewID: 0
    SigInputVectors: 2
    SigOutputVectors: [1, 0, 0, 0]
    NumThreadsX: 0
    NumThreadsY: 0
    NumThreadsZ: 0
    EntryName: main
    ResourceStride: 24
    Resources:
    - Type: CBV
      Space: 0
      LowerBound: 0
      UpperBound: 0
      Kind: CBuffer
      Flags:
        UsedByAtomic64: false
    - Type: Sampler
      Space: 0
      LowerBound: 0
      UpperBound: 0
      Kind: Sampler
      Flags:
        UsedByAtomic64: false
    - Type: SRVTyped
      Space: 0
      LowerBound: 0
      UpperBound: 0
      Kind: Texture2D
      Flags:
        UsedByAtomic64: false
    SigInputElements:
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
    - Name: TEXCOORD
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
    - Name: TEXCOORD
      Indices: [1]
      StartRow: 1
      Cols: 2
      StartCol: 2
      Allocated: true
      Kind: Arbitrary
      ComponentType: Float32
      Interpolation: Linear
      DynamicMask: 0x0
      Stream: 0
    SigOutputElements:
    - Name: ""
      Indices: [0]
      StartRow: 0
      Cols: 4
      StartCol: 0
      Allocated: true
      Kind: Target
      ComponentType: Float32
      Interpolation: Undefined
      DynamicMask: 0x0
      Stream: 0
    SigPatchOrPrimElements: []
    InputOutputMap:
    - [0x0, 0x0, 0x0, 0x0, 0xF, 0xF, 0xF, 0xF]
    - []
    - []
    - []
- Name: RTS0
  Size: 24
- Name: STAT
  Size: 8
- Name: ILDN
  Size: 44
- Name: HASH
  Size: 20
  Hash:
    IncludesSource: false
    Digest: [0xA7, 0x4F, 0x9, 0xFE, 0x6, 0x3B, 0xE3, 0x81, 0x97, 0xD, 0xA4, 0x9F, 0x24, 0x97, 0x5F, 0x41]
- Name: PRIV
  Size: 5
...
---
DxbuildFormat: 1
Unedited: 'd21d66a8c7eb745b763279fa9e47e5617c4a5dc6d4f8b38d57fcef1a9e8d6255'
Gaps:
- ''
- ''
- ''
- ''
- ''
- ''
- ''
- ''
- ''
- '676170'
- '7461696c'
Parts:
- Name: ISG1
  Signature:
    NameOrder: [SV_Position, TEXCOORD]
- Name: OSG1
  Signature:
    NameOrder: [SV_Target]
- Name: PSV0
  PSVInfo:
    StringTable: '006d61696e00756e7573656400544558434f4f5244000000'
- Name: RTS0
  Bytes: '030000000000000000000000000000000000000000000000'
- Name: STAT
  Bytes: '0000000000000000'
- Name: ILDN
  DebugName:
    Flags: 0
    DebugName: a74f09fe063be381970da49f24975f41.pdb
- Name: PRIV
  PrivateData: '6e6f746573'
...
