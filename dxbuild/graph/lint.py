"""Find settings that are valid, but that do not do what their writer must have meant."""

from collections.abc import Iterator, Mapping
from typing import Any

from dxbuild.errors import ManifestError
from dxbuild.graph.plan import Plan


def idle_settings(plan: Plan, link_tables: Mapping[str, Mapping[str, Any]]) -> Iterator[ManifestError]:
    for name, target in plan.project.targets.items():
        steps = plan.by_target[name]
        if target.exclude and not steps:
            yield target.place.at("exclude").error(f"no variant of '{name}' is left", "exclude fewer")
        if target.kind != "link":
            continue
        for key in ("defines", "include"):
            if link_tables[name].get(key):
                message = f"`{key}` does nothing in link '{name}', whose libraries are compiled already"
                yield target.place.at(key).error(message, "set it on a library")
        for axis, values in target.axes.items() if steps else ():
            picks = any(f"{{{axis}}}" in library for library in target.libraries)
            if (
                len(values) > 1
                and not picks
                and not any(axis in n.variant for s in steps for n in (*s.sources, *s.needed("rootsig")))
            ):
                yield target.place.at("permutations", axis).error(
                    f"no library of link '{name}' has the axis {axis}, so its values give equal shaders",
                    f'give a library that axis, or pick one by it, as in "brdf_{{{axis}}}"',
                )
