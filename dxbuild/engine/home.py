"""Where dxbuild keeps a user's cache. The quick path imports this module."""

import os


def cache_folder() -> str:
    if named := os.environ.get("DXBUILD_CACHE_DIR"):
        return os.path.abspath(os.path.expanduser(named))
    base = os.environ.get("LOCALAPPDATA" if os.name == "nt" else "XDG_CACHE_HOME")
    return os.path.join(base or os.path.expanduser("~/.cache"), "dxbuild")
