"""Split preprocessed HLSL into declarations, and find which of them a name reaches.

This is no parser. It knows enough to tell where a declaration ends and what it declares, and what it does
not understand is a declaration of kind OTHER, which is always kept. It knows nothing of DXC or of builds.
"""

from dxbuild.hlsl.declarations import Declaration, Kind
from dxbuild.hlsl.render import render
from dxbuild.hlsl.split import split
from dxbuild.hlsl.tokens import tokens_of

__all__ = ["Declaration", "Kind", "render", "split", "tokens_of"]
