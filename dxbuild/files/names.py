"""File names: as people type them in a manifest, and as we may safely write them on every system."""

import os
import re

_RESERVED = r"(?:con|prn|aux|nul|conin\$|conout\$|com[0-9¹²³]|lpt[0-9¹²³]) *(?:\.|/|$)"
_FAULTS = {
    r"^/|^[a-z]:": "it is an absolute path",
    r"(?:^|/)\.\.(?:/|$)": "it leads out of the output folder",
    r'[<>:"|?*\\\0-\x1f\ud800-\udfff]': 'Windows forbids the characters < > : " | ? * \\',
    r"^$|//|[/. ]$|[. ]/": "a part of it is empty, or ends in a dot or a space",
    rf"(?:^|/){_RESERVED}": "Windows reserves that name for a device",
    r"(?:^|/)\.dxbuild": "names that start with .dxbuild are dxbuild's own",
    r"(?:^|/)[^/]{240}": "it is longer than 239 characters",
}
_PLAIN_PART = rf"(?!{_RESERVED})[\w+-][\w.+-]{{0,238}}(?<!\.)"
_PLAIN = re.compile(rf"(?:{_PLAIN_PART}(?:/(?!$)|\Z))++", re.I | re.A)  # ten times as fast as seeking faults


def fault_in(name: str) -> str | None:
    """Say why `name` cannot be a file within the output folder, or return None if it can."""
    if _PLAIN.fullmatch(name):
        return None
    return next((fault for pattern, fault in _FAULTS.items() if re.search(pattern, name, re.I)), None)


def tidy(path: str) -> str:
    """Use forward slashes and drop `.` parts. `..` stays, since it may follow a symbolic link."""
    path = path.replace("\\", "/")
    lead = "//" if path.startswith("//") else "/" if path.startswith("/") else ""
    return lead + "/".join(part for part in path.split("/") if part not in ("", ".")) or "."


def is_glob(pattern: str) -> bool:
    """Brackets are ordinary in file names, so only * and ? make a glob."""
    return "*" in pattern or "?" in pattern


def glob_pattern(pattern: str) -> re.Pattern[str]:
    """Compile a glob for `fullmatch`. Letter case is ignored, as on Windows."""
    meanings = {"**/": "(?:[^/]+/)*", "**": ".*", "*": "[^/]*", "?": "[^/]"}
    pieces = re.split(r"(\*\*/|\*\*|\*|\?)", pattern)
    return re.compile("".join(meanings.get(piece) or re.escape(piece) for piece in pieces), re.I)


def relative(path: str, folder: str) -> str:
    """Return the name of `path` from `folder`; on another drive, the whole path."""
    try:
        return os.path.relpath(path, folder).replace(os.sep, "/")
    except ValueError:
        return path.replace(os.sep, "/")
