"""The pages that `graph --html` and `report --html` write. Each is one file that fetches nothing."""

from importlib import resources

import msgspec


def render(name: str, data: object) -> str:
    """Return the page data/NAME.html, with the style and script that all pages share, and with `data`."""
    folder = resources.files("dxbuild.cli.console").joinpath("data")
    page = folder.joinpath(f"{name}.html").read_text(encoding="utf-8")
    for shared in ("page.css", "page.js"):
        page = page.replace(f"/* {shared} */", folder.joinpath(shared).read_text(encoding="utf-8"))
    # With no `<` in it, no name can end the script element.
    return page.replace("PAGE_DATA", msgspec.json.encode(data).decode().replace("<", "\\u003c"))
