"""A build's files wait in the scheduler's metadata, where each machine fetches those that it needs, once.

As task dependencies they would draw all work to the first machine that had them, and Dask's memory manager
would drop the copies between batches, only to send them again.
"""

from distributed import Scheduler, SchedulerPlugin


def key_of_pack(build: str, number: int) -> list[str]:
    return [f"dxbuild {build}", str(number)]


class Keeper(SchedulerPlugin):
    """Drops a build's files when its client goes, however it goes."""

    name = "dxbuild"
    idempotent = True

    def remove_client(self, scheduler: Scheduler, client: str) -> None:
        scheduler.task_metadata.pop(key_of_pack(client, 0)[0], None)
