"""The kinds by which instructions are counted, in DXIL and in SPIR-V alike."""

KINDS = ("arithmetic", "texture", "memory", "wave", "branch", "other")
