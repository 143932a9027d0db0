"""Step a copy of a project through its commits, writing only the files that differ."""

import shlex
import subprocess
import sys
from pathlib import Path


class History:
    """The commits of a range that touch the project's folder, after the commit that they start from."""

    def __init__(self, project, copy, commits, manifest_from=None):
        self._project, self._copy, self._manifest_from = Path(project), Path(copy), manifest_from
        self._blobs = {}  # of the files in the copy, by name
        selection = f"-{commits}" if commits.isdigit() else commits
        found = self._git("log", "--first-parent", "--reverse", "--format=%H", selection, "--", ".")
        if not (found := found.decode().split()):
            sys.exit(f"no commit of {commits} touches {project}")
        self.commits = [self._git("rev-parse", f"{found[0]}^").decode().strip(), *found]

    def check_out(self, commit):
        """Return the copy's folder."""
        rows = [row.split(None, 3) for row in self._git("ls-tree", "-rz", commit).decode().split("\0") if row]
        blobs = {name: blob for _, kind, blob, name in rows if kind == "blob"}
        for name in self._blobs.keys() - blobs.keys():
            (self._copy / name).unlink()
        for name, blob in blobs.items() - self._blobs.items():
            (self._copy / name).parent.mkdir(parents=True, exist_ok=True)
            (self._copy / name).write_bytes(self._git("cat-file", "blob", blob))
        self._blobs = blobs
        manifest = self._copy / "dxbuild.toml"
        if self._manifest_from:
            command = shlex.split(self._manifest_from.replace("{commit}", commit))
            manifest.write_bytes(subprocess.check_output(command))
        elif not manifest.exists():
            manifest.write_bytes((self._project / "dxbuild.toml").read_bytes())
        return self._copy

    def _git(self, *arguments):
        done = subprocess.run(["git", "-C", self._project, *arguments], capture_output=True)
        if done.returncode:
            sys.exit(done.stderr.decode(errors="replace"))
        return done.stdout
