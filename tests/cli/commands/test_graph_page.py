import json
import re
import subprocess

import pytest

from dxbuild.cli.commands.graph_page import render
from tests.tools import need

AWKWARD = "</script><img src=x>&amp; é"


def target(name, kind, needs=(), defines=(), uses=()):
    fields = {"name": name, "kind": kind, "source": None, "profile": "lib_6_6", "variants": 2}
    return fields | {"needs": list(needs), "defines": list(defines), "uses": list(uses)}


GRAPH = {
    "targets": [
        target("forward", "link", needs=["surface", "weather"]),
        target("surface", "library", defines=["main"], uses=["fog(Texture2D<float4>)", "rain()"]),
        target("weather", "library", defines=["fog(Texture2D<float4>)"]),
        target(AWKWARD, "shader"),
    ]
}


def test_the_page_holds_the_graph_as_data_and_refers_to_nothing_outside():
    page = render(GRAPH)
    assert json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1]) == GRAPH
    assert not re.search(r"https?:|<img|<link", page)


@pytest.mark.linux
def test_a_browser_draws_the_targets_and_resolves_symbols(tmp_path):
    page = tmp_path / "graph.html"
    page.write_text(render(GRAPH), encoding="utf-8")
    options = ["--headless", "--no-sandbox", "--disable-background-networking", "--dump-dom"]
    command = [need("chromium"), *options, f"--user-data-dir={tmp_path}", f"{page.as_uri()}#surface"]
    drawn = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    drawn = drawn.partition("<body>")[2].partition("<script")[0]
    assert drawn.count('class="target ') == 4
    assert drawn.count("<path ") == 2
    assert "<b>&lt;/script&gt;&lt;img src=x&gt;&amp;amp; é</b>" in drawn
    details = re.sub(r"<[^>]*>", " ", drawn.partition("<aside")[2])
    assert re.search(r"fog\S* +defined by +weather +rain\(\) +no other target defines it", details)
