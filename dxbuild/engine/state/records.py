"""What earlier builds of one config did: a record for each step. Losing it costs only time."""

import bisect
import hashlib
from collections.abc import Mapping

import msgspec
from msgspec import Struct

from dxbuild.diagnostics import Diagnostic
from dxbuild.engine.state.journal import Journal
from dxbuild.files.inputs import Inputs
from dxbuild.files.stamps import stamp

Written = tuple[str, bytes]  # a name in the output folder, and its digest


class Entry(Struct, array_like=True, gc=False):
    pass


class Record(Entry, tag=0):
    """A step that succeeded. It holds while all that it lists does."""

    name: str
    command: str = ""
    tools: str = ""  # the compiler, the plugins and what they see of the target, a line each
    inputs: bytes = b""  # an `InputSet`
    plugin_inputs: bytes = b""
    needs: tuple[bytes, ...] = ()  # the `product` of each step that it used
    product: bytes = b""  # the digest of DXC's result, before plugins
    outputs: tuple[Written, ...] = ()  # the shader first
    pdb: Written | None = None  # shared by all steps with the same code
    diagnostics: tuple[Diagnostic, ...] = ()
    plugin_diagnostics: tuple[Diagnostic, ...] = ()
    notes: tuple[tuple[str, str], ...] = ()  # by plugin
    seconds: float = 0.0
    reads_clock: bool = False


class InputSet(Entry, tag=1):
    """Most variants of a target read the same files, so the list is stored once."""

    id: bytes
    inputs: Inputs


class Hashed(Entry, tag=2):
    path: str
    stamp: int
    digest: bytes


class Dropped(Entry, tag=3):
    name: str


def id_of(inputs: Inputs) -> bytes:
    return hashlib.sha256(msgspec.msgpack.encode(inputs)).digest() if inputs else b""


class Records:
    def __init__(self, path: str) -> None:
        self.journal: Journal[Entry] = Journal(
            path, b"dxbuild state 2\n", Record | InputSet | Hashed | Dropped
        )
        self.records: dict[str, Record] = {}
        self.input_sets: dict[bytes, Inputs] = {b"": ()}
        self.hashed: dict[str, tuple[int, bytes]] = {}
        self.pdb_users: dict[str, list[str]] = {}  # sorted; the file is the first user's
        for entry in self.journal.load():
            if isinstance(entry, Record):
                self.records[entry.name] = entry
            elif isinstance(entry, InputSet):
                self.input_sets[entry.id] = entry.inputs
            elif isinstance(entry, Hashed):
                self.hashed[entry.path] = entry.stamp, entry.digest
            elif isinstance(entry, Dropped):
                self.records.pop(entry.name, None)
        for record in self.records.values():
            if record.pdb:
                bisect.insort(self.pdb_users.setdefault(record.pdb[0], []), record.name)

    def intern(self, inputs: Inputs) -> bytes:
        id = id_of(inputs)
        if id not in self.input_sets:
            self.input_sets[id] = inputs
            self.journal.add(InputSet(id, inputs))
        return id

    def put(self, record: Record) -> None:
        self._forget(record.name)
        self.records[record.name] = record
        if record.pdb:
            bisect.insort(self.pdb_users.setdefault(record.pdb[0], []), record.name)
        self.journal.add(record)

    def drop(self, name: str) -> None:
        self._forget(name)
        self.journal.add(Dropped(name))

    def owns_pdb(self, name: str, pdb: str) -> bool:
        """Of the steps that name one PDB, the first by name writes it, whatever the order of a build."""
        return name <= self.pdb_users.get(pdb, [name])[0]

    def learn(self, hashed: Mapping[str, tuple[int, bytes]]) -> None:
        for path, known in hashed.items():
            if self.hashed.get(path) != known:
                self.hashed[path] = known
                self.journal.add(Hashed(path, *known))

    def close(self) -> None:
        if self.journal.count > 4 * len(self.records) + 2 * len(self.hashed) + 200:
            used = {id for record in self.records.values() for id in (record.inputs, record.plugin_inputs)}
            self.input_sets = {id: inputs for id, inputs in self.input_sets.items() if id in used or not id}
            for path in [path for path, known in self.hashed.items() if stamp(path) != known[0]]:
                del self.hashed[path]
            sets = [InputSet(id, inputs) for id, inputs in self.input_sets.items()]
            hashed = [Hashed(path, *known) for path, known in self.hashed.items()]
            self.journal.rewrite([*sets, *hashed, *self.records.values()])
        self.journal.close()

    def _forget(self, name: str) -> None:
        if (old := self.records.pop(name, None)) and old.pdb:
            users = self.pdb_users[old.pdb[0]]
            del users[bisect.bisect_left(users, name)]
            if not users:
                del self.pdb_users[old.pdb[0]]
