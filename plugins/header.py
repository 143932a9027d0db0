"""Write each shader as an array in a C header, and for each target a header that finds its variants."""

from collections import Counter
from dataclasses import dataclass

import dxbuild

from . import _c, _paths
from ._cpp.keys import Keys

# Vulkan reads SPIR-V as 32-bit words.
_ALIGNED = "#ifdef _MSC_VER\n__declspec(align(4))\n#else\n__attribute__((aligned(4)))\n#endif"
_ROW = 20
_SUFFIXES = {"dxil": "", "spirv": "_spirv"}


@dataclass
class Options:
    output: str = "{path}.h"
    lookup: str = "{target}.lookup.h"  # "" for none
    spirv_suffix: str = ".spirv"

    def __post_init__(self) -> None:
        _paths.check("output", self.output)
        _paths.check("lookup", self.lookup, _paths.TARGET_FIELDS)


@dxbuild.hookimpl
def dxbuild_options() -> type:
    return Options


@dxbuild.hookimpl
def dxbuild_output_ready(data: bytes, step: dxbuild.Step, options: Options) -> None:
    path = _paths.for_format(step.fill(options.output), step.format, options.output, options.spirv_suffix)
    array = _array_name(step)
    rows = "".join(f" {data[at : at + _ROW].hex(' ')},\n" for at in range(0, len(data), _ROW))
    rows = rows.replace(" ", ",0x").replace("\n,", "\n")[1:]
    definition = f"static const unsigned char {array}[] = {{\n{rows}}};"
    step.emit(path, _c.header(path, [f"#define {_mark(array)}", _ALIGNED, definition]))
    step.note({"header": path, "array": array})


@dxbuild.hookimpl
def dxbuild_collect_target(build: dxbuild.Build, options: Options) -> None:
    if not options.lookup:
        return
    path, target = build.shaders[0].fill(options.lookup), build.shaders[0].target
    finder = _c.target_names(build.targets, "_find")[target]
    arrays = Counter(shader.note["array"] for shader in build.shaders)
    lines = [_c.source("dxbuild_lookup.h")]
    for shader in build.shaders:
        lines += _inclusion(shader, path, is_shared=arrays[shader.note["array"]] > 1)
    by_finder: dict[str, list[dxbuild.BuiltShader]] = {}
    for shader in build.shaders:
        by_finder.setdefault(finder + _SUFFIXES[shader.format], []).append(shader)
    for name, shaders in by_finder.items():
        lines += _finder(name, shaders)
    keys = Keys(build, target)
    if taken := keys.names & arrays.keys():
        build.warn(
            f"the lookup of '{target}' has no C++ keys, as an array has the name {min(taken)}",
            remedy="change its `variable`",
        )
    else:
        lines += _finders_by_key(list(by_finder), keys)
    build.emit(path, _c.header(path, lines))


def _array_name(step: dxbuild.Step) -> str:
    settings = (word for setting in step.variant.items() for word in setting)
    wanted = step.variable or "_".join(["g", step.target, *settings]) + _SUFFIXES[step.format]
    name = _c.identifier(wanted)
    return name if name == wanted else _c.tagged(name, wanted)


def _mark(array: str) -> str:
    """Return the macro that tells a lookup that some header has taken the name `array`."""
    return f"DXBUILD_HAS_{array}"


def _unique_name(shader: dxbuild.BuiltShader) -> str:
    return _c.tagged(shader.note["array"], shader.note["header"])


def _inclusion(shader: dxbuild.BuiltShader, lookup: str, *, is_shared: bool) -> list[str]:
    """Return the lines that include a shader's header, after which `_unique_name` names its array.

    One `variable` may name many arrays, as -Vn may. Those of one target are all renamed. Whether another
    target has taken the name is for the preprocessor to say, since a lookup rests on its own target alone.
    """
    header, array, unique = shader.note["header"], shader.note["array"], _unique_name(shader)
    include, guard = _c.include(header, lookup), _c.guard(header)
    renamed = [f"#define {array} {unique}", include, f"#undef {array}", f"#undef {guard}"]
    if is_shared:
        return [f"#undef {guard}", *renamed]
    is_taken = f"#if defined({_mark(array)}) && !defined({guard})"
    return [is_taken, *renamed, "#else", include, f"#define {unique} {array}", "#endif"]


def _finder(name: str, shaders: list[dxbuild.BuiltShader]) -> list[str]:
    arrays = {_c.variant_key(shader.variant): _unique_name(shader) for shader in shaders}
    rows = sorted((_c.hash_words(key), key, array) for key, array in arrays.items())
    return [
        f"\nstatic const dxbuild_shader {name}_table[] = {{",
        *(f"    {{{array}, sizeof {array}, {_c.string(key)}, {hash:#010x}u}}," for hash, key, array in rows),
        "};",
        f"static inline const dxbuild_shader *{name}(const char *variant) {{",
        f"    return dxbuild_lookup({name}_table, {len(rows)}, variant);",
        "}",
    ]


def _finders_by_key(finders: list[str], keys: Keys) -> list[str]:
    lines = ["\n#ifdef __cplusplus", _c.source("dxbuild_keys.h"), *keys.declarations(), 'extern "C++" {']
    for name in finders:
        lines += [
            f"static inline const dxbuild_shader *{name}({keys.type} key) {{",
            f"    return {name}(dxbuild_name_of(key).variant);",
            "}",
        ]
    return [*lines, "}", "#endif"]
