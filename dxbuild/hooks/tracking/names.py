"""Name what a plugin used so that the name means the same in another checkout, and on another machine."""

import os
import sys

from dxbuild.files import names

_INSTALL_FOLDERS = {"site-packages", "dist-packages"}


def is_installed(path: str) -> bool:
    return not _INSTALL_FOLDERS.isdisjoint(path.split(os.sep))


def file_name(path: str, root: str) -> str:
    """Return the name under which `TrackedFiles` knows the absolute `path`."""
    if is_installed(path):
        folders = [each for each in sys.path if os.path.basename(each) in _INSTALL_FOLDERS]
        if folder := next((each for each in folders if path.startswith(each + os.sep)), None):
            return "${PYTHONPATH}/" + names.relative(path, folder)
    # What shares no folder with the project, such as /usr/share, does not move with it.
    if path.split(os.sep)[:2] != root.split(os.sep)[:2]:
        return path.replace(os.sep, "/")
    return names.relative(path, root)


def program_name(program: str, folder: str, root: str) -> str:
    """Return the name of the program that a command starts with, when it is run in `folder`."""
    if not os.path.dirname(program):
        return "${PATH}/" + program
    path = os.path.normpath(os.path.join(folder, program))
    if sys.platform == "win32" and not os.path.isfile(path) and os.path.isfile(path + ".exe"):
        path += ".exe"
    return file_name(path, root)


def files_in_arguments(arguments: list[str], folder: str) -> list[str]:
    """Return the path of each file that an argument names, as `x.py`, `@x.rsp` and `--config=x.ini` do."""
    words = {word for each in arguments for word in (each, each.removeprefix("@"), each.partition("=")[2])}
    paths = (os.path.normpath(os.path.join(folder, word)) for word in sorted(words))
    return [path for path in paths if os.path.isfile(path)]
