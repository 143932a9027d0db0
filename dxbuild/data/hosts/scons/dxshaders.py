"""An SCons tool: `folder = env.DxShaders("shaders/dxbuild.toml")` builds a dxbuild project.

SCons decides by content, and scans for includes before it builds. So dxbuild runs while the scripts are read,
and its outputs are plain sources to SCons. This file runs in SCons's Python, which need not have dxbuild.
"""

import shutil
import subprocess
from collections.abc import Sequence
from typing import Any

from SCons.Errors import UserError
from SCons.Script import GetOption


def build_shaders(
    env: Any,
    manifest: str = "dxbuild.toml",
    out: str = "shaders",
    config: str = "release",
    targets: Sequence[str] = (),
    options: Sequence[str] = (),
) -> Any:
    """Return the config's output folder, for CPPPATH or Install."""
    if not exists(env):
        raise UserError("dxbuild was not found: put it on PATH, or set DXBUILD to its path")
    folder = env.Dir(out)
    project = ["-C", env.File(manifest).srcnode().abspath, "--out", folder.abspath, "--config", config]
    jobs = ["-j", str(GetOption("num_jobs"))] if GetOption("num_jobs") > 1 else []
    words = ["clean", *project] if GetOption("clean") else ["build", *targets, *project, *jobs, *options]
    if not (GetOption("no_exec") or GetOption("help")) and subprocess.call([env.subst("$DXBUILD"), *words]):
        raise UserError(f"dxbuild failed for '{manifest}'")
    return folder.Dir(config.lower())


def generate(env: Any) -> None:
    env.SetDefault(DXBUILD=shutil.which("dxbuild") or "dxbuild")
    env.AddMethod(build_shaders, "DxShaders")


def exists(env: Any) -> bool:
    return shutil.which(env.subst("$DXBUILD") or "dxbuild") is not None
