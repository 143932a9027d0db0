"""Read other tools' projects, and folders of HLSL, and write them as manifests.

Each reader (`commands`, `msbuild`, `shadermake`, `sources`) fills a `Draft`. `tables` then writes the draft.
"""
