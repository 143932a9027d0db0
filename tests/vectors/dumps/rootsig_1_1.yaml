# Written by dxbuild at db617d3, of a container with the SHA-256 1931e14c1eaff7bb5b6f72b8d35ebf5f0d903a6fa41b4447ff68fda7df4a0876
--- !dxcontainer
Header:
  Hash: [0x12, 0xFC, 0x98, 0xE1, 0x1D, 0x2A, 0xBA, 0x2F, 0x9C, 0x77, 0x56, 0x2A, 0xBC, 0x6B, 0xC1, 0x79]
  Version:
    Major: 1
    Minor: 0
  PartCount: 1
Parts:
- Name: RTS0
  Size: 428
  RootSignature:
    Version: 2
    NumRootParameters: 8
    RootParametersOffset: 24
    NumStaticSamplers: 2
    StaticSamplersOffset: 324
    Parameters:
    - ParameterType: CBV
      ShaderVisibility: All
      Descriptor:
        ShaderRegister: 0
        RegisterSpace: 0
    - ParameterType: SRV
      ShaderVisibility: All
      Descriptor:
        ShaderRegister: 1
        RegisterSpace: 2
    - ParameterType: UAV
      ShaderVisibility: Pixel
      Descriptor:
        ShaderRegister: 1
        RegisterSpace: 0
    - ParameterType: Constants32Bit
      ShaderVisibility: All
      Constants:
        ShaderRegister: 1
        RegisterSpace: 0
        Num32BitValues: 3
    - ParameterType: DescriptorTable
      ShaderVisibility: All
      Table:
        NumRanges: 3
        RangesOffset: 176
        Ranges:
        - RangeType: CBuffer
          NumDescriptors: 1
          BaseShaderRegister: 2
          RegisterSpace: 0
          OffsetInDescriptorsFromTableStart: 4294967295
        - RangeType: SRV
          NumDescriptors: 4
          BaseShaderRegister: 0
          RegisterSpace: 0
          OffsetInDescriptorsFromTableStart: 8
        - RangeType: UAV
          NumDescriptors: -1
          BaseShaderRegister: 2
          RegisterSpace: 0
          OffsetInDescriptorsFromTableStart: 4294967295
    - ParameterType: DescriptorTable
      ShaderVisibility: All
      Table:
        NumRanges: 1
        RangesOffset: 256
        Ranges:
        - RangeType: Sampler
          NumDescriptors: 2
          BaseShaderRegister: 1
          RegisterSpace: 0
          OffsetInDescriptorsFromTableStart: 4294967295
    - ParameterType: CBV
      ShaderVisibility: All
      Descriptor:
        ShaderRegister: 3
        RegisterSpace: 0
        DATA_STATIC: true
    - ParameterType: DescriptorTable
      ShaderVisibility: All
      Table:
        NumRanges: 1
        RangesOffset: 300
        Ranges:
        - RangeType: SRV
          NumDescriptors: 1
          BaseShaderRegister: 8
          RegisterSpace: 0
          DESCRIPTORS_VOLATILE: true
          DATA_VOLATILE: true
          OffsetInDescriptorsFromTableStart: 4294967295
    Samplers:
    - Filter: Anisotropic
      AddressU: Wrap
      AddressV: Wrap
      AddressW: Wrap
      MipLODBias: 0.0
      MaxAnisotropy: 16
      ComparisonFunc: LessEqual
      BorderColor: OpaqueWhite
      MinLOD: 0.0
      MaxLOD: 3.4028235e+38
      ShaderRegister: 0
      RegisterSpace: 0
      ShaderVisibility: All
    - Filter: ComparisonMinMagMipPoint
      AddressU: Border
      AddressV: Wrap
      AddressW: Wrap
      MipLODBias: 0.1
      MaxAnisotropy: 16
      ComparisonFunc: LessEqual
      BorderColor: OpaqueWhite
      MinLOD: 1.5
      MaxLOD: 7.25
      ShaderRegister: 3
      RegisterSpace: 0
      ShaderVisibility: All
    AllowInputAssemblerInputLayout: true
    DenyHullShaderRootAccess: true
...
---
DxbuildFormat: 1
Parts: []
...
