"""How to run a build: the command line's options, as a value."""

from msgspec import Struct

from dxbuild.workers.pool import DEFAULT_TIMEOUT
from dxbuild.workers.process import usable_cores


class Options(Struct, frozen=True, kw_only=True):
    directory: str | None = None  # the project's folder or its manifest; None searches upwards
    targets: tuple[str, ...] = ()
    config: str = "release"
    out: str | None = None  # relative to the working folder
    dxc: str | None = None
    jobs: int | None = None
    timeout: float = DEFAULT_TIMEOUT
    max_memory: int = 4096
    fail_fast: bool = False
    cache_upload: bool = False
    only: str | None = None  # a file that lists the variants to keep; relative to the working folder
    verify: bool = False
    defines: tuple[str, ...] = ()  # NAME or NAME=VALUE, for every target
    cluster: str | None = None

    @property
    def job_count(self) -> int:
        return self.jobs or usable_cores()
