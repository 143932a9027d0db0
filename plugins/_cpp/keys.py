"""Write a target's axes as enums, and its variants as integer keys.

A key is turned back into a variant's text before it is looked up. So a pack holds no keys, and a game finds
the right shader in a pack that was built after the axes changed.
"""

from collections.abc import Mapping
from math import prod

import dxbuild

from .. import _c

Values = tuple[str | None, ...]  # None stands for `false`


class Keys:
    """The C++ of one target. Every name starts with the target's, to stay clear of the game's macros."""

    def __init__(self, build: dxbuild.Build, target: str) -> None:
        self._target = target
        self._axes: Mapping[str, Values] = build.axes[target]
        prefix = _c.target_names(build.targets, "_")[target].removesuffix("_")
        self.type, self._count, self._maker = f"{prefix}_key", f"{prefix}_key_count", f"{prefix}_variant"
        enums = {
            f"{prefix}_{axis}": [f"{prefix}_{axis}={_value_name(value, values)}" for value in values]
            for axis, values in self._axes.items()
        }
        own = [self.type, self._count, self._maker, f"{prefix}_find"]
        names = _c.identifiers([*enums, *(value for values in enums.values() for value in values)], own)
        self._enums = {names[enum]: [names[value] for value in values] for enum, values in enums.items()}
        self.names = {*own, *names.values()}

    def declarations(self) -> list[str]:
        """Return the lines. A lookup and a pack's header may both have them, so they are guarded."""
        lines = [
            'extern "C++" {',
            *(f"enum {enum} : uint32_t {{ {', '.join(values)} }};" for enum, values in self._enums.items()),
            *self._key(),
            *self._name_of(),
            "}",
        ]
        return _c.guarded("\n".join(lines), lines)

    def _key(self) -> list[str]:
        count = prod(map(len, self._enums.values()))
        integer = "uint32_t" if count < 2**32 else "uint64_t"
        parameters, in_range, terms, weight = [], [], [], 1
        for position, (enum, values) in enumerate(self._enums.items()):
            parameters.append(f"{enum} axis{position}")
            in_range.append(f"axis{position} < {len(values)}u")
            terms.append(f"axis{position} * {integer}({weight})")
            weight *= len(values)
        value = f"{' && '.join(in_range)} ? {' + '.join(terms)} : {self._count}" if terms else "0"
        return [
            f"enum class {self.type} : {integer} {{}};",
            f"constexpr {integer} {self._count} = {count}u;",
            f"constexpr {self.type} {self._maker}({', '.join(parameters)}) {{",
            f"    return {self.type}({value});",
            "}",
        ]

    def _name_of(self) -> list[str]:
        words = [
            ["" if value is None else _c.variant_key({axis: value}) for value in values]
            for axis, values in self._axes.items()
        ]
        size = 2 + sum(1 + max(len(word.encode()) for word in own) for own in words)
        counts = "".join(f"{len(own)}, " for own in words)
        texts = "".join(f"{_c.string(word)}, " for own in words for word in own)
        return [
            f"inline dxbuild_name<{size}> dxbuild_name_of({self.type} key) {{",
            f"    static const uint32_t counts[] = {{{counts}0}};",
            f"    static const char *const words[] = {{{texts}nullptr}};",
            f"    return dxbuild_spell<{size}>({_c.string(self._target)}, counts, words, uint64_t(key));",
            "}",
        ]


def _value_name(value: str | None, values: Values) -> str:
    if value is None:
        return "undefined" if "false" in values else "false"
    if set(values) == {None, "1"}:
        return "true"
    return f"minus{value[1:]}" if value.startswith("-") and f"minus{value[1:]}" not in values else value
