"""Read other tools' projects, and folders of HLSL, and write them as manifests."""
