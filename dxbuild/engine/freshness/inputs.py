"""Say whether the files that a step read are as they were."""

from dxbuild.files.inputs import Inputs, inputs_of
from dxbuild.files.tracked import TrackedFiles


class InputCheck:
    """Says whether the files of an input set are as they were. Each set is checked once."""

    def __init__(self, files: TrackedFiles) -> None:
        self._files = files
        self._verdicts: dict[bytes, bool] = {b"": True}
        self._sets: dict[bytes, list[str]] = {}

    def verdict(self, id: bytes) -> bool | None:
        return self._verdicts.get(id)

    def holds(self, id: bytes, inputs: Inputs) -> bool:
        if id not in self._verdicts:
            self._verdicts[id] = self.now(inputs) == inputs
            self._sets[id] = [old.name for old in inputs]
        return self._verdicts[id]

    def now(self, inputs: Inputs) -> Inputs:
        return inputs_of([(old.name, self._files.look(old.name)) for old in inputs])

    def forget(self, names: set[str]) -> set[bytes]:
        """Drop and return the sets that have one of `names`, and those that did not hold."""
        ids = {id for id, held in self._verdicts.items() if not held}
        ids.update(id for id, inputs in self._sets.items() if names and not names.isdisjoint(inputs))
        for id in ids:
            del self._verdicts[id], self._sets[id]
        return ids
