"""The manifest's keys and their types. These classes check a manifest and make its JSON Schema."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

Value = str | int | float | bool
Format = Literal["dxil", "spirv"]
Method = Literal["auto", "linker", "source"]
Shift = Annotated[int, Meta(ge=0)]


def about(description: str) -> Meta:
    return Meta(description=description)


class Table(Struct, kw_only=True, forbid_unknown_fields=True):
    pass


class Settings(Table, kw_only=True):
    """Compiler settings. Lists and tables add to the inherited ones."""

    include: Annotated[list[str], about("Include folders, relative to the manifest.")] = []
    defines: Annotated[dict[str, Value], about("Macros. true is 1, and false is not defined.")] = {}
    flags: Annotated[list[str], about("DXC arguments.")] = []
    dxil_flags: Annotated[list[str], about("DXC arguments for DXIL alone.")] = []
    spirv_flags: Annotated[list[str], about("DXC arguments for SPIR-V alone.")] = []
    register_shifts: Annotated[
        dict[Literal["b", "s", "t", "u"], Shift], about("SPIR-V binding offsets for each kind of register.")
    ] = {}
    formats: Annotated[list[Format], about("What to compile to. The default is DXIL alone.")] = []
    profile: Annotated[str | None, about("DXC's target profile, such as ps_6_6.")] = None
    entry: Annotated[str | None, about("The entry function. The default is main.")] = None
    output: Annotated[str | None, about("The output's file name, such as {stem}{variant}.cso.")] = None
    variable: Annotated[str | None, about("The array's name in a C header, such as g_p{stem}.")] = None
    method: Annotated[Method | None, about("How links are made. The default is auto.")] = None
    slicing: Annotated[
        bool | None, about("Skip the code that an entry point does not reach. On by default.")
    ] = None


class TargetTable(Settings, kw_only=True):
    permutations: Annotated[
        dict[str, list[Value]], about("One variant is built for each combination of these defines.")
    ] = {}
    exclude: Annotated[list[dict[str, Value | list[Value]]], about("Combinations to leave out.")] = []
    configs: Annotated[list[str] | None, about("The configs that build this target; all by default.")] = None
    config: Annotated[dict[str, Settings], about("Settings of this target for one config.")] = {}


class SourceTable(TargetTable, kw_only=True):
    source: Annotated[str | list[str], about("The source file. A glob or a list makes a target for each.")]
    ignore: Annotated[list[str], about("Files or globs to leave out of `source`.")] = []


Exports = Annotated[
    list[str] | dict[str, str] | Literal["entry-points"] | None,
    about('Names to keep, a table of public name = name in the source, or "entry-points".'),
]
RootSignatureName = Annotated[str | None, about("The rootsig target to attach.")]


class ShaderTable(SourceTable, kw_only=True):
    """A shader that is compiled directly."""

    rootsig: RootSignatureName = None


class LibraryTable(SourceTable, kw_only=True):
    """A library for links to use. Its source may be a prebuilt .dxil file."""

    deps: Annotated[list[str], about("Whoever links this library links these too.")] = []
    exports: Exports = None


class RootSignatureTable(SourceTable, kw_only=True):
    """A root signature, compiled from a macro."""

    define: Annotated[str, about("The macro that holds the root signature.")]


class LinkTable(TargetTable, kw_only=True):
    """Libraries linked to a shader or to a library."""

    libraries: Annotated[list[str], about("What to link. {AXIS} stands for an axis's value.")]
    exports: Exports = None
    imports: Annotated[list[str], about("Functions that a linked library may leave unresolved.")] = []
    map: Annotated[bool, about("Write a link map beside each output.")] = False
    rootsig: RootSignatureName = None


class ProjectTable(Table, kw_only=True):
    out: Annotated[str, about("The output folder. Each config gets a folder in it.")] = "build/shaders"


class ToolchainTable(Table, kw_only=True):
    """Which DXC to use."""

    path: Annotated[str | None, about("A DXC library, program or install folder.")] = None
    version: Annotated[str | None, about('The version that DXC must have, such as "1.8.2505".')] = None


class PluginTable(Struct, kw_only=True):
    """A plugin to run. Its other keys are its options."""

    path: Annotated[str | None, about("The Python file of a plugin of the repo's own.")] = None
    targets: Annotated[list[str] | None, about("The targets to run on; * and ? are wildcards.")] = None
    configs: Annotated[list[str] | None, about("The configs to run in.")] = None


class Manifest(Table, kw_only=True):
    """A dxbuild.toml."""

    project: ProjectTable = field(default_factory=ProjectTable)
    toolchain: ToolchainTable = field(default_factory=ToolchainTable)
    defaults: Settings = field(default_factory=Settings)
    config: dict[str, Settings] = {}
    shader: dict[str, ShaderTable] = {}
    library: dict[str, LibraryTable] = {}
    link: dict[str, LinkTable] = {}
    rootsig: dict[str, RootSignatureTable] = {}
    plugin: dict[str, PluginTable] = {}


TARGET_TABLES: dict[str, Any] = {
    "shader": ShaderTable,
    "library": LibraryTable,
    "link": LinkTable,
    "rootsig": RootSignatureTable,
}
