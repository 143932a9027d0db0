"""Sort a link's flags into those for the linker, those that we act on, and those it would wrongly ignore.

A link inherits the project's compiler flags. Most have done their work in the libraries and are left out.
"""

from collections.abc import Iterator, Sequence

from dxbuild.diagnostics import Diagnostic

_PASSED = ("Qstrip_rootsignature", "Qkeep_reflect_in_dxil", "Qstrip_reflect_from_dxil")
_ROOT_SIGNATURE = "put [RootSignature(...)] before the entry point"
_IGNORED = {
    "setrootsignature": _ROOT_SIGNATURE,
    "rootsig_define": _ROOT_SIGNATURE,
    "setprivate": "add the PRIV part from a plugin",
    "exports": "use the `exports` key",
    "export_shaders_only": 'set exports = "entry-points"',
    "spirv": "only DXIL can be linked: compile the shader directly",
}


class Options:
    def __init__(self, flags: Sequence[str]) -> None:
        self._flags = flags
        # DXC takes `/` for `-`, and many options with `_` or `-`.
        self._names = [flag[1:].replace("-", "_") if flag[:1] in ("-", "/") else "" for flag in flags]

    def __contains__(self, option: str) -> bool:
        return option.replace("-", "_") in self._names

    @property
    def debug(self) -> bool:
        return "Zi" in self or "Zs" in self

    def linker_arguments(self, *, library: bool) -> list[str]:
        arguments = [f"-{name}" for name in _PASSED if name in self]
        if library and not arguments and "Qstrip_reflect" not in self:
            arguments.append("-Qkeep_reflect_in_dxil")  # for the link that takes this one's output
        if not self.debug:
            arguments.append("-Qstrip_debug")
        elif "Zss" in self:
            arguments += ["-Zi", "-Zss"]
        for index, name in enumerate(self._names):
            if name == "validator_version":
                arguments += self._flags[index : index + 2]
        return arguments

    def problems(self) -> Iterator[Diagnostic]:
        for flag, name in zip(self._flags, self._names, strict=True):
            if remedy := _IGNORED.get(name.partition("=")[0]):
                yield Diagnostic("error", f"a link cannot take the flag {flag}", remedy=remedy)
