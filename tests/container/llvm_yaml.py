"""LLVM's obj2yaml and yaml2obj as oracles for our dumps."""

import subprocess

from dxbuild.container.yaml.dump import dump
from dxbuild.container.yaml.text import read_documents
from tests.tools import need


def run(tool, data):
    return subprocess.run([need(tool), "-"], input=data, capture_output=True, check=False)


def leaves(value, path=""):
    """Flatten a document. Numbers are rounded as obj2yaml rounds floats."""
    if isinstance(value, dict):
        return {at: leaf for key, item in value.items() for at, leaf in leaves(item, f"{path}/{key}").items()}
    if isinstance(value, list) and any(not isinstance(item, str) for item in value):
        return leaves(dict(enumerate(value)), path)
    if isinstance(value, str) and "." in value and "LOD" in path:
        value = f"{float(value):.6g}"
    return {path: value}


def disagreements(data, their_text):
    """Return each field on which our dump and obj2yaml's differ."""
    ours, theirs = (leaves(read_documents(text)[0]) for text in (dump(data), their_text))
    return {
        path: (ours.get(path), theirs.get(path))
        for path in ours | theirs
        if ours.get(path) != theirs.get(path)
        # obj2yaml leaves out feature flags if none is set, and makes up a stride if there are no resources.
        and not ("/Flags/" in path and (ours.get(path), theirs.get(path)) == ("false", None))
        and not (path.endswith("ResourceStride") and ours.get(path.removesuffix("Stride") + "s") == [])
    }
