"""Write several entry points of one source as one table."""

from collections.abc import Mapping

from dxbuild.importers.draft import Settings


def entry_axis(profiles: Mapping[str, str]) -> tuple[Settings, list[str] | dict[str, str]]:
    """Return the settings and the key `entry` for entry points with these profiles."""
    if len(shared := set(profiles.values())) == 1:
        return {"entry": None, "profile": shared.pop()}, list(profiles)
    return {"entry": None, "profile": None}, dict(profiles)
