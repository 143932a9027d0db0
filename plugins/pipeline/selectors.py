"""Read the names in `stages` and `rootsig`: a target or a pattern, and perhaps `:AXIS=VALUE,AXIS=VALUE`."""

from fnmatch import fnmatchcase

import dxbuild

_AS_IN_VARIANTS = {"true": "1", "false": None}


class Selector:
    """Chooses some variants of some targets."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.pattern, _, settings = text.partition(":")
        self._values: dict[str, set[str | None]] = {}
        for setting in settings.split(",") if settings else ():
            axis, equals, value = (word.strip() for word in setting.partition("="))
            if not axis or not equals:
                raise dxbuild.DxbuildError(
                    f"'{setting}' in '{text}' is not AXIS=VALUE",
                    remedy='write it like "effect:entry=VSBasic"',
                )
            self._values.setdefault(axis, set()).update([value, _AS_IN_VARIANTS.get(value, value)])

    def select(self, build: dxbuild.Build) -> list[dxbuild.BuiltShader]:
        """Return the shaders chosen. A selector that would check nothing is an error."""
        pattern = self.pattern.replace("[", "[[]")
        tables = {shader.target: shader.table for shader in build.shaders}
        targets = {
            target
            for target, table in tables.items()
            if fnmatchcase(target, pattern) or fnmatchcase(table, pattern)
        }
        if not targets:
            raise dxbuild.DxbuildError(
                f"'{self.pattern}' names no target that this plugin sees in the config {build.config}",
                remedy="correct the name, or the plugin's `targets` or `configs`",
            )
        known = dict.fromkeys(axis for target in sorted(targets) for axis in build.axes[target])
        chosen = [shader for shader in build.shaders if shader.target in targets and self._fits(shader)]
        if not chosen or not self._values.keys() <= known.keys():
            raise dxbuild.DxbuildError(
                f"'{self.text}' chooses no variant",
                remedy=f"the axes of '{self.pattern}' are: {', '.join(known) or 'none'}. "
                "`dxbuild list` shows their values",
            )
        return chosen

    def _fits(self, shader: dxbuild.BuiltShader) -> bool:
        return all(shader.variant.get(axis) in values for axis, values in self._values.items())
