"""The files that an importer reads, named as a manifest would name them."""

import os
from typing import Protocol

from dxbuild.errors import ManifestError
from dxbuild.files import names
from dxbuild.project import targets


class File(Protocol):
    @property
    def data(self) -> bytes: ...


class Tree(targets.Tree, Protocol):
    root: str

    def read(self, name: str) -> File | None: ...


def name_in(tree: Tree, folder: str, path: str) -> str:
    """Return the project's name for `path`, which another tool would seek from `folder`."""
    path = names.tidy(path)
    if path[1:3] == ":/" and os.name != "nt":
        return path
    return names.relative(os.path.normpath(os.path.join(tree.root, folder, path)), tree.root)


def must_read(tree: Tree, name: str) -> bytes:
    if (file := tree.read(name)) is None:
        raise ManifestError("there is no such file", file=name)
    return file.data
