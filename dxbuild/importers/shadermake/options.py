"""ShaderMake's options, on its command line and on a line of its config."""

import getopt
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from dxbuild.errors import UsageError, did_you_mean


class Option(NamedTuple):
    letter: str
    value: str  # its name in the help; "" for a switch
    help: str = ""  # "" for an option that has no effect here
    default: str = ""


GLOBAL = {
    "platform": Option("p", "NAME", "DXIL or SPIRV"),
    "config": Option("c", "FILE", "the list of shaders"),
    "out": Option("o", "DIR", "the output folder"),
    "binary": Option("b", "", "write a binary for each permutation"),
    "header": Option("", "", "write a C header for each permutation"),
    "binaryBlob": Option("B", "", "write one blob for each shader"),
    "headerBlob": Option("H", "", "write one blob for each shader, as a C header"),
    "compiler": Option("", "PATH", "the dxc program, its library or its install folder"),
    "shaderModel": Option("m", "MODEL", "the shader model", "6_5"),
    "optimization": Option("O", "N", "0 to 3", "3"),
    "compilerOptions": Option("X", "TEXT", "more DXC arguments"),
    "WX": Option("", "", "treat warnings as errors"),
    "allResourcesBound": Option("", "", "pass -all_resources_bound"),
    "PDB": Option("", "", "write PDBs in a folder PDB beside the outputs"),
    "embedPDB": Option("", "", "embed the PDB in the shader"),
    "stripReflection": Option("", "", "pass -Qstrip_reflect"),
    "matrixRowMajor": Option("", "", "pass -Zpr"),
    "hlsl2021": Option("", "", "pass -HV 2021"),
    "include": Option("I", "DIR", "an include folder"),
    "define": Option("D", "MACRO", "NAME or NAME=value"),
    "sourceDir": Option("", "DIR", "where sources are; the config's folder by default"),
    "ignoreConfigDir": Option("", "", "start -I and --sourceDir at the working folder"),
    "outputExt": Option("", "EXT", "in place of .dxil or .spirv"),
    "flatten": Option("", "", "drop the sources' folders from output names"),
    "serial": Option("", "", "use one worker"),
    "continue": Option("", "", "carry on after a failure"),
    "verbose": Option("", "", "print the dxc command for each compile"),
    "project": Option("", "NAME", "a label for the last line"),
    "vulkanVersion": Option("", "VERSION", "for -fspv-target-env", "1.3"),
    "vulkanMemoryLayout": Option("", "NAME", "dx, gl or scalar"),
    "spirvExt": Option("", "NAME", "one more SPIR-V extension to allow"),
    "sRegShift": Option("", "N", "the binding offset of s registers", "100"),
    "tRegShift": Option("", "N", "of t registers", "200"),
    "bRegShift": Option("", "N", "of b registers", "300"),
    "uRegShift": Option("", "N", "of u registers", "400"),
    "noRegShifts": Option("", "", "shift no registers"),
    "help": Option("h", "", "print this"),
    "force": Option("f", ""),
    "relaxedInclude": Option("", "FILE"),
    "retryCount": Option("", "N"),
    "colorize": Option("", ""),
    "compactProgress": Option("", ""),
    "slang": Option("", ""),
    "slangHLSL": Option("", ""),
}
PER_LINE = {
    "profile": Option("T", "STAGE"),
    "entryPoint": Option("E", "NAME", default="main"),
    "define": GLOBAL["define"],
    "output": Option("o", "DIR"),
    "optimization": Option("O", "N"),
    "shaderModel": Option("m", "MODEL"),
    "outputSuffix": Option("s", "TEXT"),
    "compilerOptionsDXIL": Option("", "TEXT"),
    "compilerOptionsSPIRV": Option("", "TEXT"),
}
_ONLY_DXC = "dxbuild compiles with DXC alone: keep ShaderMake for this command"


class Given:
    """Parsed options. `given[name]` is an option's last value, or its default."""

    def __init__(self, words: Sequence[str], table: Mapping[str, Option]) -> None:
        self._table = table
        self._values: dict[str, list[str]] = {}
        names = {f"-{option.letter}": name for name, option in table.items() if option.letter}
        letters = "".join(f"{flag[1]}:" if table[name].value else flag[1] for flag, name in names.items())
        long = [f"{name}=" if option.value else name for name, option in table.items()]
        long += [f"no-{name}" for name, option in table.items() if not option.value]
        try:
            pairs, self.others = getopt.gnu_getopt(list(words), letters, long)
        except getopt.GetoptError as error:
            known = error.opt in table or f"-{error.opt}" in names
            near = None if known else did_you_mean(f"--{error.opt}", [f"--{name}" for name in table])
            raise UsageError(error.msg, remedy=near) from None
        for flag, value in pairs:
            if flag.startswith("--no-"):
                self._values.pop(flag[5:], None)
            else:
                self._values.setdefault(names.get(flag, flag[2:]), []).append(value)

    def __contains__(self, name: str) -> bool:
        return name in self._values

    def __getitem__(self, name: str) -> str:
        return self._values[name][-1] if name in self._values else self._table[name].default

    def each(self, name: str) -> list[str]:
        return self._values.get(name, [])

    def number(self, name: str) -> int:
        """Read a number as C does: 0x starts hex, and 0 octal."""
        if not re.fullmatch(r"0[xX][0-9a-fA-F]{1,8}|0[0-7]{0,11}|[1-9][0-9]{0,9}", text := self[name]):
            raise UsageError(f"--{name} takes a whole number, not '{text}'")
        return int(text, 8 if text.isdigit() and text.startswith("0") else 0)

    def model(self) -> str:
        if not re.fullmatch(r"6_[0-9]{1,4}", model := self["shaderModel"]):
            raise UsageError(f"'{model}' is not a shader model for DXC", remedy="use one such as 6_5")
        return model


def format_of(given: Given) -> str:
    """Check the command line, and return "dxil" or "spirv"."""
    platform, layout = given["platform"] or "DXIL", given["vulkanMemoryLayout"]
    if "slang" in given or "slangHLSL" in given:
        raise UsageError("Slang is not supported", remedy=_ONLY_DXC)
    if platform.upper() == "DXBC":
        raise UsageError("DXBC is not supported, since it needs FXC", remedy=_ONLY_DXC)
    if platform.upper() not in ("DXIL", "SPIRV"):
        raise UsageError(f"unknown platform '{platform}'", remedy="use DXIL or SPIRV")
    if layout and (platform.upper() != "SPIRV" or layout not in ("dx", "gl", "scalar")):
        raise UsageError("--vulkanMemoryLayout takes dx, gl or scalar, and only with -p SPIRV")
    given.model()
    for name, option in GLOBAL.items():
        if option.value == "N" and option.default:
            given.number(name)
    return platform.lower()
