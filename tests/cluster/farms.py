"""A real `dask scheduler` and `dask worker` processes on loopback, for tests and benchmarks."""

import os
import subprocess
import sys
from pathlib import Path

import psutil
from distributed import Client

from tests.cache.remote.servers import free_ports, wait_for_port
from tests.tools import ROOT, need

_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Farm:
    def __init__(self, folder, hidden=None, protocol="tcp"):
        """To the workers, the folder `hidden` is empty."""
        self.folder, self._hidden, self.workers = Path(folder), hidden, {}
        [port] = free_ports(1)
        self.address, self._protocol = f"{protocol}://127.0.0.1:{port}", protocol
        self.scheduler = self._start("scheduler", [], ["scheduler", "--port", str(port)])
        wait_for_port(port, self.scheduler)
        self.client = Client(self.address, set_as_default=False)

    def add(self, *names, **variables):
        hide = []
        if self._hidden:
            hide = [need("unshare"), "-rm", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', self._hidden]
        for name in names:
            words = ["worker", self.address, "--name", name, "--nthreads", "1", "--no-nanny"]
            self.workers[name] = self._start(name, hide, [*words, "--local-directory", "."], **variables)
        self.client.wait_for_workers(len(self.workers), timeout=120)

    def kill(self, name):
        self.workers[name].kill()
        self.workers.pop(name).wait()

    def close(self):
        self.client.close(timeout=2)
        for process in [*self.workers.values(), self.scheduler]:
            if process.poll() is None:
                process.kill()
                process.wait()

    def _start(self, name, prefix, words, **variables):
        (folder := self.folder / name).mkdir(parents=True)
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("DXBUILD_")}
        variables |= {"DXBUILD_CACHE_DIR": str(folder / "cache"), "TMPDIR": str(folder)}
        command = [*prefix, sys.executable, "-m", "dask", *words, "--protocol", self._protocol, *_LOOPBACK]
        with (folder / "log").open("w") as log:
            environment = inherited | {"PYTHONPATH": str(ROOT)} | variables
            return psutil.Popen(command, cwd=folder, env=environment, stdout=log, stderr=subprocess.STDOUT)
