"""Fetch one of Microsoft's DXC releases, check it against its pinned hash, and unpack its two libraries."""

import hashlib
import os
import platform
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, NamedTuple

from dxbuild.errors import ToolchainError, UsageError
from dxbuild.files.paths import is_mistyped_url
from dxbuild.toolchain.find import ARCHITECTURE, COMPILER, VALIDATOR, WINDOWS

_ORIGIN = "https://github.com/microsoft/DirectXShaderCompiler/releases/download"
_LARGEST_ARCHIVE = 2 << 30


class Release(NamedTuple):
    version: str
    file: str
    sha256: str


# Newest first.
_FOR_WINDOWS = """
1.9.2609 dxc_2026_09_29.zip ad31b1fc8443175d204f77a611fdb3ef2ec42759bdc2f1167368de24a4a7e7f1
1.9.2607 dxc_2026_07_29.zip a1dfb116ba3eeae6a1582291b53a8e7bf65ad760676bd3194685c8f7367cd241
1.9.2602 dxc_2026_02_20.zip a1e89031421cf3c1fca6627766ab3020ca4f962ac7e2caa7fab2b33a8436151e
1.8.2505.1 dxc_2025_07_14.zip 9ad895a6b039e3a8f8c22a1009f866800b840a74b50db9218d13319e215ea8a4
1.8.2405 dxc_2024_05_24.zip 8d2656e9523e7b3b7c41159237d74f89cc98034056f61f568b8841da0449c965
"""
_FOR_LINUX = """
1.9.2609 linux_dxc_2026_09_28.x86_x64.tar.gz 96faadc7f5c282d2ffda49804beb4c3ee38127bc252b723234e3c5cdf7aa39a1
1.9.2607 linux_dxc_2026_07_29.x86_x64.tar.gz 55665c87824051ed4774ff3280a79ccbbb7d39243b9736ca5e98222134112d54
1.9.2602 linux_dxc_2026_02_20.x86_64.tar.gz a1d3e3b5e1c5685b3eb27d5e8890e41d87df45def05112a2d6f1a63a931f7d60
1.8.2505.1 linux_dxc_2025_07_14.x86_64.tar.gz f2213da1fc99dc8778c8823078e16ba97c7f80f86a1d4520ab1adf4b462bc48c
1.8.2405 linux_dxc_2024_05_24.x86_64.tar.gz 85d74a5f7e0ad339cae875b5baab04c38218d6ac33960b75f8780fd9d8447ee9
"""
RELEASES = [Release(*line.split()) for line in (_FOR_WINDOWS if WINDOWS else _FOR_LINUX).strip().split("\n")]


def release_of(version: str | None) -> Release:
    """Return the newest release that `version` is, or begins."""
    if not WINDOWS and (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        raise ToolchainError(
            "Microsoft publishes no DXC for this system", remedy="build one, and set DXBUILD_DXC"
        )
    for release in RELEASES:
        if version is None or f"{release.version}.".startswith(f"{version.removeprefix('v')}."):
            return release
    known = ", ".join(release.version for release in RELEASES)
    raise UsageError(
        f"dxbuild has no hash for DXC {version}", remedy=f"choose from {known}, or set DXBUILD_DXC"
    )


def install(release: Release, mirror: str | None, parent: str, defect_of: Callable[[str], str]) -> str:
    """Install into a folder of `parent`, whole or not at all, and return that folder.

    `defect_of` tries a compiler library, and says what is wrong with it, if anything.
    """
    base = mirror or _ORIGIN
    if not base.lower().startswith(("http://", "https://", "file://")) and is_mistyped_url(base):
        raise UsageError("the mirror is neither a folder nor an HTTP(S) URL", remedy="mend its spelling")
    base = base if "://" in base else Path(base).resolve().as_uri()
    url = f"{base.rstrip('/')}/v{release.version}/{release.file}"
    os.makedirs(parent, exist_ok=True)
    with (
        tempfile.TemporaryDirectory(prefix=".", dir=parent) as staging,
        tempfile.TemporaryFile(dir=parent) as archive,
    ):
        if (digest := _download(url, archive)) != release.sha256:
            raise ToolchainError(
                f"{release.file} has the SHA-256 {digest}, not {release.sha256}; nothing was installed",
                remedy="the download is damaged, or the mirror has another file under that name",
            )
        archive.seek(0)
        for name, content in _libraries(archive):
            with open(os.path.join(staging, name), "wb") as unpacked:
                shutil.copyfileobj(content, unpacked)
        if COMPILER not in os.listdir(staging):
            raise ToolchainError(f"{release.file} has no {COMPILER} for this processor")
        if defect := defect_of(os.path.join(staging, COMPILER)):
            older = [each.version for each in RELEASES[RELEASES.index(release) + 1 :]]
            raise ToolchainError(
                f"DXC {release.version} {defect}; nothing was installed",
                remedy=f"install an older release ({', '.join(older)})"
                if older
                else "build DXC on this system",
            )
        folder = os.path.join(parent, release.version)
        os.makedirs(folder, exist_ok=True)
        # The compiler comes last: it is what makes the folder an install.
        for name in sorted(os.listdir(staging), key=lambda name: name == COMPILER):
            os.replace(os.path.join(staging, name), os.path.join(folder, name))
    return folder


def _download(url: str, into: IO[bytes]) -> str:
    from http.client import HTTPException
    from urllib.request import urlopen

    digest = hashlib.sha256()
    try:
        with urlopen(url, timeout=30) as response:
            while (block := response.read(1 << 20)) and into.tell() < _LARGEST_ARCHIVE:
                digest.update(block)
                into.write(block)
    except (OSError, ValueError, HTTPException) as error:
        raise ToolchainError(
            f"cannot fetch {url.rpartition('@')[2]}: {_reason(error)}",
            remedy="without internet, copy the archive to a folder or server, and name that with --mirror",
        ) from None
    return digest.hexdigest()


def _reason(error: Exception) -> str:
    """Only the system's own words are safe to print: others may quote a password in the URL."""
    cause = getattr(error, "reason", error)
    return getattr(cause, "strerror", None) or (
        f"status {code}" if (code := getattr(error, "code", None)) else type(cause).__name__
    )


def _libraries(archive: IO[bytes]) -> Iterator[tuple[str, IO[bytes]]]:
    """Releases differ in their top folders, so members are matched by their endings."""
    import tarfile
    import zipfile

    wanted = {
        f"/bin/{ARCHITECTURE}/{name}" if WINDOWS else f"/lib/{name}": name for name in (COMPILER, VALIDATOR)
    }
    if WINDOWS:
        with zipfile.ZipFile(archive) as zipped:
            for member in zipped.namelist():
                for ending in filter(f"/{member}".replace("\\", "/").endswith, wanted):
                    yield wanted[ending], zipped.open(member)
    else:
        with tarfile.open(fileobj=archive) as tarred:
            for entry in tarred:
                for ending in filter(f"/{entry.name}".endswith, wanted):
                    if content := tarred.extractfile(entry):
                        yield wanted[ending], content
