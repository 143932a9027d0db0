"""Step a copy of a project through its commits, writing only the files that differ."""

import shlex
import subprocess
import sys
from pathlib import Path


def git(folder, *arguments):
    done = subprocess.run(["git", "-C", folder, *arguments], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout


class History:
    """The commits of a range that touch the project's folder, after the commit that they start from."""

    def __init__(self, project, checkout, commits, manifest_from=None):
        self._project, self._checkout, self._manifest_from = Path(project), Path(checkout), manifest_from
        self._inside = git(project, "rev-parse", "--show-prefix").strip()
        selection = f"-{commits}" if commits.isdigit() else commits
        found = git(
            project, "log", "--first-parent", "--reverse", "--format=%H", selection, "--", "."
        ).split()
        if not found:
            sys.exit(f"no commit of {commits} touches {project}")
        self.commits = [git(project, "rev-parse", f"{found[0]}^").strip(), *found]
        top = git(project, "rev-parse", "--show-toplevel").strip()
        git(project, "clone", "--shared", "--no-checkout", top, checkout)
        if self._inside:
            git(checkout, "sparse-checkout", "set", "--no-cone", f"/{self._inside}")

    def check_out(self, commit):
        """Return the project's folder in the copy."""
        git(self._checkout, "checkout", "--force", "--detach", commit)
        manifest = self._checkout / self._inside / "dxbuild.toml"
        if self._manifest_from:
            text = subprocess.check_output(shlex.split(self._manifest_from.replace("{commit}", commit)))
            if not manifest.exists() or manifest.read_bytes() != text:
                manifest.write_bytes(text)
        elif not manifest.exists():
            manifest.write_bytes((self._project / "dxbuild.toml").read_bytes())
        return manifest.parent
