"""Everything that `inspect` shows and `diff` compares of a module, as plain values fit for JSON."""

from typing import Any

import msgspec

from dxbuild.spirv.checks import colliding_bindings
from dxbuild.spirv.reflection import reflect
from dxbuild.spirv.sources import embedded_sources


def describe(data: bytes) -> dict[str, Any]:
    reflected = reflect(data)
    return {
        **msgspec.json.decode(msgspec.json.encode(reflected)),
        "size": len(data),
        "collisions": [
            {
                "name": f"set {each.set}, binding {each.binding}",
                "resources": [descriptor.name for descriptor in each.descriptors],
                "can_be_combined": each.can_be_combined,
            }
            for each in colliding_bindings(reflected)
        ],
        "sources": [{"name": name, "text_size": len(text)} for name, text in embedded_sources(data).items()],
    }
