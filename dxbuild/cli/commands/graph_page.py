"""The page that `dxbuild graph --html` writes: one file that draws itself and fetches nothing."""

import json
from importlib import resources
from typing import Any


def render(graph: dict[str, Any]) -> str:
    """`graph` is what `dxbuild graph --format json` prints."""
    page = resources.files("dxbuild.cli.commands").joinpath("data/graph.html").read_text(encoding="utf-8")
    # With no `<` in it, no name can end the script element.
    return page.replace("GRAPH_DATA", json.dumps(graph).replace("<", "\\u003c"))
