# Written by dxbuild at db617d3, of a container with the SHA-256 38b8054f9d13499195f7a1fb01053b52bac00758cf593fe0f3d0897208b1fe80
--- !dxcontainer
Header:
  Hash: [0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0]
  Version:
    Major: 1
    Minor: 0
  PartCount: 4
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
- Name: VERS
  Size: 40
- Name: RDAT
  Size: 1252
- Name: HASH
  Size: 20
  Hash:
    IncludesSource: false
    Digest: [0x2E, 0x42, 0x9C, 0x10, 0xA2, 0xF8, 0x76, 0xE4, 0xFE, 0x30, 0x39, 0x1F, 0x3A, 0xE, 0x82,
      0x7F]
...
---
DxbuildFormat: 1
Parts:
- Name: VERS
  CompilerVersion:
    Major: 1
    Minor: 9
    Flags: 0
    CommitCount: 5184
    CommitSha: 21d28f72
    CustomVersionString: 1.9.2602.17
- Name: RDAT
  RuntimeData:
    FunctionStride: 52
    Resources:
    - RegisterClass: CBV
      Kind: CBuffer
      Id: 0
      Space: 0
      LowerBound: 0
      UpperBound: 0
      Name: Local
      Flags: {}
    - RegisterClass: SRV
      Kind: RTAccelerationStructure
      Id: 0
      Space: 0
      LowerBound: 0
      UpperBound: 0
      Name: scene
      Flags: {}
    - RegisterClass: UAV
      Kind: Texture2D
      Id: 0
      Space: 0
      LowerBound: 0
      UpperBound: 0
      Name: image
      Flags: {}
    Functions:
    - Name: "\x01?generate@@YAXXZ"
      UnmangledName: generate
      Resources: [1, 2]
      Dependencies: []
      ShaderKind: RayGeneration
      PayloadSize: 0
      AttributeSize: 0
      Features:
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
      Stages:
        RayGeneration: true
      MinShaderTarget: 0x70063
      MinWaveLanes: 0
      MaxWaveLanes: 0
      Flags: {}
      StageRecord: 4294967295
    - Name: "\x01?sphere@@YAXXZ"
      UnmangledName: sphere
      Resources: []
      Dependencies: []
      ShaderKind: Intersection
      PayloadSize: 0
      AttributeSize: 0
      Features:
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
      Stages:
        Intersection: true
      MinShaderTarget: 0x80063
      MinWaveLanes: 0
      MaxWaveLanes: 0
      Flags: {}
      StageRecord: 4294967295
    - Name: "\x01?cutout@@YAXUPayload@@UBuiltInTriangleIntersectionAttributes@@@Z"
      UnmangledName: cutout
      Resources: []
      Dependencies: []
      ShaderKind: AnyHit
      PayloadSize: 16
      AttributeSize: 8
      Features:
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
      Stages:
        AnyHit: true
      MinShaderTarget: 0x90063
      MinWaveLanes: 0
      MaxWaveLanes: 0
      Flags: {}
      StageRecord: 4294967295
    - Name: "\x01?shade@@YAXUPayload@@UBuiltInTriangleIntersectionAttributes@@@Z"
      UnmangledName: shade
      Resources: [0]
      Dependencies: []
      ShaderKind: ClosestHit
      PayloadSize: 16
      AttributeSize: 8
      Features:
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
      Stages:
        ClosestHit: true
      MinShaderTarget: 0xA0063
      MinWaveLanes: 0
      MaxWaveLanes: 0
      Flags: {}
      StageRecord: 4294967295
    - Name: "\x01?sky@@YAXUPayload@@@Z"
      UnmangledName: sky
      Resources: [0]
      Dependencies: []
      ShaderKind: Miss
      PayloadSize: 16
      AttributeSize: 0
      Features:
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
      Stages:
        Miss: true
      MinShaderTarget: 0xB0063
      MinWaveLanes: 0
      MaxWaveLanes: 0
      Flags: {}
      StageRecord: 4294967295
    - Name: "\x01?darken@@YAXUPayload@@@Z"
      UnmangledName: darken
      Resources: []
      Dependencies: []
      ShaderKind: Callable
      PayloadSize: 16
      AttributeSize: 0
      Features:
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
      Stages:
        Callable: true
      MinShaderTarget: 0xC0063
      MinWaveLanes: 0
      MaxWaveLanes: 0
      Flags: {}
      StageRecord: 4294967295
    Subobjects:
    - Kind: GlobalRootSignature
      Name: globalLayout
      RootSignature: |
        020000000200000018000000000000005c0000000000000003000000000000003000000000000000000000003c000000
        00000000000000000000000001000000440000000100000001000000000000000000000000000000ffffffff
    - Kind: LocalRootSignature
      Name: localLayout
      RootSignature: '020000000100000018000000000000003000000080000000010000000000000024000000000000000000000004000000'
    - Kind: HitGroup
      Name: solid
      HitGroupType: Triangle
      AnyHit: cutout
      ClosestHit: shade
      Intersection: ""
    - Kind: HitGroup
      Name: round
      HitGroupType: ProceduralPrimitive
      AnyHit: ""
      ClosestHit: shade
      Intersection: sphere
    - Kind: SubobjectToExportsAssociation
      Name: binding
      Subobject: localLayout
      Exports: [solid, sky]
    - Kind: RaytracingShaderConfig
      Name: sizes
      MaxPayloadSize: 16
      MaxAttributeSize: 8
    - Kind: RaytracingPipelineConfig
      Name: depth
      MaxRecursionDepth: 2
    - Kind: RaytracingPipelineConfig1
      Name: depthAndFlags
      MaxRecursionDepth: 2
      PipelineFlags:
        SkipTriangles: true
    - Kind: StateObjectConfig
      Name: config
      StateFlags:
        AllowLocalDependenciesOnExternalDefinitions: true
    Strings: ["", Local, scene, image, "\x01?generate@@YAXXZ", generate, "\x01?sphere@@YAXXZ", sphere,
      "\x01?cutout@@YAXUPayload@@UBuiltInTriangleIntersectionAttributes@@@Z", cutout, "\x01?shade@@YAXUPayload@@UBuiltInTriangleIntersectionAttributes@@@Z",
      shade, "\x01?sky@@YAXUPayload@@@Z", sky, "\x01?darken@@YAXUPayload@@@Z", darken, globalLayout, localLayout,
      solid, round, binding, sizes, depth, depthAndFlags, config]
    IndexArrays:
    - [1, 2]
    - [0]
    - [298, 236]
    RawBytes: |
      020000000200000018000000000000005c0000000000000003000000000000003000000000000000000000003c000000
      00000000000000000000000001000000440000000100000001000000000000000000000000000000ffffffff02000000
      0100000018000000000000003000000080000000010000000000000024000000000000000000000004000000
...
