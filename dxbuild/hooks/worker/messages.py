"""Turn what another program printed into errors and warnings, with their files and lines."""

import re

from msgspec.structs import replace

from dxbuild.diagnostics import Diagnostic

_MOST_LINES = 40  # of what is shown beneath a message
_SEVERITY = r"(?:fatal |internal )?(?P<severity>error|warning)"
_FILE = r"(?P<file>(?:[A-Za-z]:)?[^:]+?)"
_CODE = r"(?: \w*\d+|\[\w+\])?"
_FORMS = [
    re.compile(form, re.I)
    for form in (
        # Clang and GCC: a.glsl:3:7: error: ...
        rf"{_FILE}:(?P<line>\d+)(?::(?P<column>\d+))?: {_SEVERITY}{_CODE}: (?P<message>.*)",
        # FXC, Slang and MSVC: a.hlsl(3,7-9): error X3004: ...
        rf"{_FILE}\((?P<line>\d+)(?:, ?(?P<column>\d+)(?:-\d+)?)?\) ?: {_SEVERITY}{_CODE}: (?P<message>.*)",
        # glslang: ERROR: a.frag:3: ...
        rf"{_SEVERITY}: {_FILE}:(?P<line>\d+):(?:(?P<column>\d+):)? (?P<message>.*)",
        # No place: spirv-opt: error: ...
        rf"(?:{_FILE}: )?{_SEVERITY}{_CODE}: (?P<message>.*)",
    )
]
_PLACE_BELOW = re.compile(rf"\s*--> {_FILE}:(?P<line>\d+):(?P<column>\d+)")  # newer Slang, and Rust tools
# What glslang and FXC add once they have given the real errors.
_SUMMARY = re.compile(
    r"ERROR: (\d+ compilation errors|.*'' : compilation terminated|Linking \w+ stage: Missing entry)"
    r"|SPIR-V is not generated|compilation failed; no code"
)


def of_success(log: str) -> list[Diagnostic]:
    """Return the warnings in the output of a program that succeeded. The rest may be its product."""
    return [replace(found, detail="") for found in _parse(log) if found.severity == "warning"]


def of_failure(log: str, summary: str) -> list[Diagnostic]:
    """Return the messages of a program that failed. At least one is an error."""
    found = _parse(log)
    if any(each.severity == "error" for each in found):
        return found
    return [Diagnostic("error", summary, detail="\n".join(log.strip().splitlines()[-_MOST_LINES:]))]


def _parse(log: str) -> list[Diagnostic]:
    found: list[tuple[Diagnostic, list[str]]] = []
    for line in map(str.rstrip, log.splitlines()):
        has_errors = bool(found) and found[-1][0].severity == "error"
        if not line or (has_errors and _SUMMARY.match(line)):
            continue
        if head := next(filter(None, (form.fullmatch(line[:2000]) for form in _FORMS)), None):
            found.append((_placed(Diagnostic(head["severity"].lower(), head["message"].strip()), head), []))
        elif found and not found[-1][0].file and (place := _PLACE_BELOW.fullmatch(line)):
            found[-1] = _placed(found[-1][0], place), found[-1][1]
        elif found:
            found[-1][1].append(line)
    return [replace(each, detail="\n".join(lines[:_MOST_LINES])) for each, lines in found]


def _placed(found: Diagnostic, match: re.Match[str]) -> Diagnostic:
    parts = match.groupdict()
    if not parts.get("line"):
        return found
    column = int(parts["column"]) if parts["column"] else None
    return replace(found, file=parts["file"].strip(), line=int(parts["line"]), column=column)
