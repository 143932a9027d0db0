"""Write a container as YAML that `assemble` turns back into the same bytes.

The first document has only the keys of LLVM 22's DXContainer schema, since yaml2obj refuses any other. The
second, which yaml2obj ignores, has our format's version and all that the first cannot say.
"""

import hashlib
from contextlib import suppress
from typing import Any

from dxbuild.container.digest import DigestState, digest_state
from dxbuild.container.edit import bitcode_hash
from dxbuild.container.envelope import Container, read_header
from dxbuild.container.parts import shader_hash
from dxbuild.container.parts.fields import Foreign
from dxbuild.container.typed import KINDS, decode_part, is_known
from dxbuild.container.yaml.text import write_document
from dxbuild.errors import ContainerError

FORMAT = 1


def dump(data: bytes) -> str:
    first, second = documents(data)
    return write_document(first, tag="!dxcontainer", bytes_as_lists=True) + write_document(second)


def documents(data: bytes) -> tuple[dict[str, Any], dict[str, Any]]:
    container = Container.parse(data)
    header = {
        "Hash": read_header(data).digest,
        "Version": dict(zip(("Major", "Minor"), container.version, strict=True)),
        "PartCount": len(container.parts),
    }
    second: dict[str, Any] = {"DxbuildFormat": FORMAT}
    if digest_state(data) not in (DigestState.SIGNED, DigestState.DEBUG, DigestState.UNSIGNED):
        # Such a digest cannot itself show whether the dump was edited.
        second["Unedited"] = hashlib.sha256(data).digest()
    with suppress(ContainerError, KeyError):
        if container["HASH"] == shader_hash.encode(current := bitcode_hash(container)):
            second["BitcodeHash"] = current.digest
    if any(gaps := container.gaps):
        second["Gaps"] = gaps
    in_llvm, apart, names = [], [], [part.name for part in container.parts]
    for name, content in container.parts:
        shared, own = _split(container, name, content)
        in_llvm.append({"Name": name, "Size": len(content), **shared})
        if own or names.count(name) > 1:
            apart.append({"Name": name, **own})
    return {"Header": header, "Parts": in_llvm}, second | {"Parts": apart}


def _split(container: Container, name: str, content: bytes) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return a part's keys in the first document, and in the second."""
    if not is_known(container, name, content):
        return {}, {"Bytes": content}
    kind, fields = KINDS[name], decode_part(container, name, content)
    try:
        exact = kind.encode(fields) == content
    except ContainerError:
        exact = False
    if not exact:
        return {}, {"Bytes": content}
    shown = kind.codec.show(fields, {})
    if kind.in_llvm and not (name == "PSV0" and fields.version > 3):
        shared = {key: value for key, value in shown.items() if not isinstance(key, Foreign)}
        if not _has_foreign(shared):
            own = {key: value for key, value in shown.items() if key not in shared}
            return {kind.key: shared}, {kind.key: own} if own else {}
    return {}, {kind.key: shown}


def _has_foreign(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_has_foreign, (*value, *value.values())))
    return any(map(_has_foreign, value)) if isinstance(value, list) else isinstance(value, Foreign)
