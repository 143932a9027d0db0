"""Keep a compile's last result when only comments and blank lines were edited, without preprocessing."""

from functools import lru_cache

from dxbuild.cache.results import Candidate
from dxbuild.dxc.slicing.comments import ESSENCE_BYTES, essence
from dxbuild.errors import DxbuildError
from dxbuild.files.inputs import Input, Inputs
from dxbuild.files.tracked import TrackedFiles


def differ_in_comments(last: Candidate, old: Inputs, new: Inputs, files: TrackedFiles) -> bool:
    """Say whether `last`, which was made from `old`, is also the result for `new`."""
    essences = last.stored.essences
    if last.stored.diagnostics or len(essences) != len(old) * ESSENCE_BYTES:
        return False
    for index, (before, now) in enumerate(zip(old, new, strict=True)):
        if before == now:
            continue
        if not (before.digest and now.digest) or before.same_as != now.same_as:
            return False
        if _essence_of(now, files) != essences[index * ESSENCE_BYTES :][:ESSENCE_BYTES]:
            return False
    return True


@lru_cache(maxsize=64)
def _essence_of(wanted: Input, files: TrackedFiles) -> bytes:
    try:
        file = files.read(wanted.name)
    except DxbuildError:
        return b""
    return essence(file.data) if file and file.digest == wanted.digest else b""
