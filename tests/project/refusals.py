"""Check how a wrong manifest is refused."""

import pytest

from dxbuild.errors import ManifestError


def assert_refused(project, line, said, file="dxbuild.toml", **options):
    """Loading must fail at that line, with `said` in the message or the remedy."""
    with pytest.raises(ManifestError) as caught:
        project.load(**options)
    error = caught.value
    assert said in f"{error.message} {error.remedy}"
    assert (error.file, error.line) == (file, line)
