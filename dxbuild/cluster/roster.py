"""Which of a cluster's machines may serve this build. They come and go, and each is examined once."""

# mypy: allow-untyped-calls
import asyncio

import msgspec
from distributed import Client

from dxbuild.cluster import machine
from dxbuild.cluster.protocol import Terms
from dxbuild.errors import first_few

ANSWER_SECONDS = 30.0  # for the scheduler, or a machine, to answer a question
_MOST_NAMES = 10


class Roster:
    def __init__(self, client: Client, code: str, terms: Terms) -> None:
        self.present: dict[str, int] = {}  # threads, by address
        self.fit: dict[str, int] = {}
        self.examinations: set[asyncio.Task[None]] = set()
        self._client, self._code, self._terms = client, code, msgspec.msgpack.encode(terms)
        self._names: dict[str, str] = {}
        self._objections: dict[str, str] = {}

    async def refresh(self) -> None:
        async with asyncio.timeout(ANSWER_SECONDS):
            known, self.present = self.present, await self._client.nthreads()
            self.fit = {address: count for address, count in self.fit.items() if address in self.present}
            if new := self.present.keys() - known.keys():
                assert self._client.scheduler
                for address, worker in (await self._client.scheduler.identity())["workers"].items():
                    self._names[address] = str(worker["name"])
        for address in new:
            self.examinations.add(task := asyncio.create_task(self._examine(address)))
            task.add_done_callback(self.examinations.discard)

    def refuse(self, address: str, objection: str) -> None:
        self.fit.pop(address, None)
        self._objections.setdefault(address, objection)

    def refusals(self) -> list[str]:
        """Return a sentence for each reason, with the machines that it applies to."""
        machines: dict[str, list[str]] = {}
        for address, objection in sorted(self._objections.items()):
            name = self._names.get(address, address)
            machines.setdefault(objection, []).append(address if name == address else f"'{name}' ({address})")
        return [f"{_listed(names)} {objection}" for objection, names in machines.items()]

    async def _examine(self, address: str) -> None:
        try:
            async with asyncio.timeout(ANSWER_SECONDS):
                answers = await self._client.run(machine.examine, self._code, self._terms, workers=[address])
            objection = answers[address]
        except TimeoutError:
            objection = "does not answer"
        except OSError:
            return  # it has left
        except Exception as error:
            objection = f"cannot run dxbuild: {error}"
        if objection:
            self.refuse(address, objection)
        elif address in self.present:
            self.fit[address] = self.present[address]


def _listed(names: list[str]) -> str:
    if len(names) == 1:
        return f"the machine {names[0]} is refused: it"
    return f"the machines {first_few(names, _MOST_NAMES, last=' ')} are refused: each"
