"""The quick path for a build with nothing to do: compare stamps, and print what the full path would.

After a build, a snapshot lists every file and folder that the build looked at or wrote. It is keyed by the
command line, the folder and the environment. This module imports next to nothing, and a test keeps it so.

    snapshot = four sizes and a checksum, LF, key, standard output, standard error, paths apart by NUL
"""

import os
import sys
import zlib

from dxbuild import __version__
from dxbuild.engine.home import cache_folder
from dxbuild.engine.stamps import stamp

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

_VARIABLES = (
    "DXBUILD_DXC PATH LD_LIBRARY_PATH VULKAN_SDK CONDA_PREFIX PYTHONPATH NO_COLOR TERM GITHUB_WORKSPACE"
)
_MOST_SNAPSHOTS = 200


def snapshot_folder() -> str:
    return os.path.join(cache_folder(), "quick")


def replay(arguments: list[str]) -> bool:
    """If nothing has changed since the same command last ran, print its result and return True."""
    try:
        key = _key(arguments)
        with open(_path(key), "rb") as file:
            *sizes, checksum = map(int, file.readline().split())
            stored_key, out, errors, listed = map(file.read, sizes)
        paths = listed.decode(errors="surrogatepass").split("\0")
    except (OSError, ValueError, OverflowError, MemoryError):
        return False
    if stored_key != key or checksum != _checksum(out + errors, map(stamp, paths)):
        return False
    sys.stderr.write(errors.decode())
    sys.stdout.write(out.decode())
    return True


def remember(arguments: list[str], stamps: dict[str, int], out: str, errors: str) -> None:
    key = _key(arguments)
    parts = [key, out.encode(errors="replace"), errors.encode(errors="replace")]
    parts.append("\0".join(stamps).encode(errors="surrogatepass"))
    head = " ".join(map(str, [*map(len, parts), _checksum(parts[1] + parts[2], stamps.values())]))
    try:
        os.makedirs(snapshot_folder(), exist_ok=True)
        # A torn snapshot fails its checksum, so it can be written in place.
        with open(_path(key), "wb") as file:
            file.write(b"".join([head.encode(), b"\n", *parts]))
        if len(entries := list(os.scandir(snapshot_folder()))) > _MOST_SNAPSHOTS:
            for entry in sorted(entries, key=lambda entry: entry.stat().st_mtime)[: _MOST_SNAPSHOTS // 2]:
                os.remove(entry.path)
    except OSError:
        pass  # the next build takes the full path


def _key(arguments: list[str]) -> bytes:
    settings = [os.environ.get(name) for name in _VARIABLES.split()]
    install = __version__, __file__, stamp(__file__), sys.prefix, sys.hexversion
    return ascii([install, os.getcwd(), arguments, settings, sys.stderr.isatty()]).encode()


def _path(key: bytes) -> str:
    return os.path.join(snapshot_folder(), f"{zlib.crc32(key):08x}")


def _checksum(text: bytes, stamps: "Iterable[int]") -> int:
    return hash((zlib.crc32(text), *stamps))
