"""Find settings that are valid, but that do not do what their writer must have meant."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from dxbuild.errors import ManifestError
from dxbuild.files import names
from dxbuild.graph.model import Step
from dxbuild.graph.plan import Plan
from dxbuild.graph.selectors import fits
from dxbuild.project.model import Project, Target


def idle_settings(plan: Plan, link_tables: Mapping[str, Mapping[str, Any]]) -> Iterator[ManifestError]:
    for name, target in plan.project.targets.items():
        steps = plan.by_target[name]
        if target.exclude and not steps and not target.config_exclude:
            yield target.place.at("exclude").error(f"no variant of '{name}' is left", "exclude fewer")
        if target.kind != "link":
            continue
        for key in ("defines", "include"):
            if link_tables[name].get(key):
                message = f"`{key}` does nothing in link '{name}', whose libraries are compiled already"
                yield target.place.at(key).error(message, "set it on a library")
        for axis, values in target.axes.items():
            if steps and len(values) > 1 and not _changes_link(axis, target, steps):
                key = "axes" if axis in link_tables[name].get("axes", ()) else "permutations"
                yield target.place.at(key, axis).error(
                    f"no library of link '{name}' has the axis {axis}, so its values give equal shaders",
                    f'give a library that axis, or pick one by it, as in "brdf_{{{axis}}}"',
                )


def idle_patterns(project: Project, tables: Collection[str]) -> Iterator[ManifestError]:
    """Find each wildcard among a plugin's `targets` that matches nothing. Raises for an unknown name."""
    known = [*tables, *project.targets]
    for plugin in project.plugins:
        place = plugin.place.at("targets")
        for pattern in plugin.targets or ():
            # The targets of a glob are not known where the config leaves its table out.
            if pattern.partition("/")[0] in project.elsewhere or any(fits(pattern, name) for name in known):
                continue
            if names.is_glob(pattern):
                message = f"'{pattern}' matches no target, in the targets of plugin '{plugin.name}'"
                yield place.at(pattern).error(message, "`dxbuild list` shows the targets")
            elif pattern.partition(":")[0] in known:
                message = f"a plugin runs on whole targets, so '{pattern}' cannot choose variants"
                raise place.at(pattern).error(message, f"write '{pattern.partition(':')[0]}'")
            else:
                raise place.unknown("target", pattern, known)


def overridden_defines(plan: Plan, defines: Sequence[str]) -> Iterator[ManifestError]:
    """Find each -D that some targets do not get, because the macro is one of their axes."""
    for macro in dict.fromkeys(define.partition("=")[0] for define in defines):
        for target in plan.project.targets.values():
            if macro in target.axes and macro not in target.named_axes and target.kind != "link":
                yield target.place.error(
                    f"-D {macro} does not apply to '{target.name}', or to any target with that axis",
                    f"to build the variants with one value, ask for {target.name}:{macro}=VALUE",
                )
                break


def _changes_link(axis: str, link: Target, steps: Sequence[Step]) -> bool:
    if any(f"{{{axis}}}" in library for library in link.libraries):
        return True
    settings = {(form.profile, form.entry, form.method, *form.flags.items()) for form in link.forms}
    if axis in link.named_axes and len(settings) > 1:
        return True
    return any(axis in each.variant for step in steps for each in (*step.sources, *step.needed("rootsig")))
