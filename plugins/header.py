"""Write each shader as an array in a C header, and for each target a header that finds its variants."""

import posixpath
from collections import Counter
from dataclasses import dataclass

import dxbuild

from . import _c, _paths

# Vulkan reads SPIR-V as 32-bit words.
_ALIGNED = "#ifdef _MSC_VER\n__declspec(align(4))\n#else\n__attribute__((aligned(4)))\n#endif\n"
_ROW = 20


@dataclass
class Options:
    output: str = "{path}.h"
    lookup: str = "{target}.lookup.h"  # "" for none

    def __post_init__(self) -> None:
        _paths.check("output", self.output)
        _paths.check("lookup", self.lookup, _paths.TARGET_FIELDS)


@dxbuild.hookimpl
def dxbuild_options() -> type:
    return Options


@dxbuild.hookimpl
def dxbuild_output_ready(data: bytes, step: dxbuild.Step, options: Options) -> None:
    path = _paths.fill(options.output, step)
    if step.format == "spirv" and "{format}" not in options.output:
        path = ".spirv".join(posixpath.splitext(path))
    array, guard = _array_name(step), _c.guard(path)
    rows = "".join(f" {data[at : at + _ROW].hex(' ')},\n" for at in range(0, len(data), _ROW))
    rows = rows.replace(" ", ",0x").replace("\n,", "\n")[1:]
    step.emit(
        path,
        f"{_c.BANNER}#ifndef {guard}\n#define {guard}\n{_ALIGNED}"
        f"static const unsigned char {array}[] = {{\n{rows}}};\n#endif\n",
    )
    step.note({"header": path, "array": array})


@dxbuild.hookimpl
def dxbuild_collect(build: dxbuild.Build, options: Options) -> None:
    by_target = _paths.noted_by_target(build)
    arrays = Counter(shader.note["array"] for shaders in by_target.values() for shader in shaders)
    for shader in (shader for shaders in by_target.values() for shader in shaders):
        if shader.variable is None and arrays[shader.note["array"]] > 1:
            build.error(
                f"the array of '{shader.path}' has the same name as another, {shader.note['array']}",
                remedy=f"rename '{shader.target}', or set its `variable`",
            )
            return
    finders = _c.identifiers([f"{target}_find" for target in by_target])
    for target, shaders in by_target.items() if options.lookup else ():
        path = _paths.fill(options.lookup, shaders[0])
        build.emit(path, _lookup(path, finders[f"{target}_find"], shaders, arrays))


def _array_name(step: dxbuild.Step) -> str:
    settings = (word for setting in step.variant.items() for word in setting)
    wanted = step.variable or "_".join(["g", step.target, *settings, *["spirv"] * (step.format == "spirv")])
    name = _c.identifier(wanted)
    return name if name == wanted else _c.tagged(name, wanted)


def _lookup(path: str, finder: str, shaders: list[dxbuild.BuiltShader], arrays: Counter[str]) -> str:
    lines = [f"#ifndef {_c.guard(path)}", f"#define {_c.guard(path)}", _c.source("dxbuild_lookup.h")]
    tables: dict[str, list[tuple[int, str, str]]] = {}
    for shader in shaders:
        header, array = shader.note["header"], shader.note["array"]
        include = f'#include "{posixpath.relpath("/" + header, "/" + posixpath.dirname(path))}"'
        if arrays[array] > 1:
            # One `variable` may name many variants, as -Vn may. Here each needs a name of its own.
            forget, own = f"#undef {_c.guard(header)}", _c.tagged(array, header)
            include, array = f"{forget}\n#define {array} {own}\n{include}\n#undef {array}\n{forget}", own
        lines.append(include)
        key = _c.variant_key(shader.variant)
        tables.setdefault("_spirv" * (shader.format == "spirv"), []).append((_c.hash_words(key), key, array))
    for suffix, rows in tables.items():
        table = f"{finder}{suffix}_table"
        lines += [
            f"\nstatic const dxbuild_shader {table}[] = {{",
            *(f"    {{{a}, sizeof {a}, {_c.string(key)}, {hash:#010x}u}}," for hash, key, a in sorted(rows)),
            "};",
            f"static inline const dxbuild_shader *{finder}{suffix}(const char *variant) {{",
            f"    return dxbuild_lookup({table}, {len(rows)}, variant);",
            "}",
        ]
    return _c.BANNER + "\n".join([*lines, "#endif\n"])
