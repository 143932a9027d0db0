"""DXIL bitcode through llvmlite. Malformed bitcode can abort the process, so use this in workers only."""
