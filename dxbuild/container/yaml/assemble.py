"""Make a container from YAML: our dump, or what LLVM's obj2yaml writes."""

import hashlib
from collections import defaultdict, deque
from contextlib import suppress
from typing import Annotated, Any, NamedTuple

from dxbuild.container.digest import INTACT, digest_state
from dxbuild.container.edit import bitcode_hash
from dxbuild.container.envelope import MAX_PARTS, Container, join, with_digest, with_size
from dxbuild.container.parts import shader_hash
from dxbuild.container.parts.fields import U16, U32, Bytes, Codec, Int, Many, Scope, expect
from dxbuild.container.parts.layout import Nested, Record
from dxbuild.container.yaml.dump import FORMAT
from dxbuild.container.yaml.entries import PartMaker
from dxbuild.container.yaml.text import Keys, read_documents
from dxbuild.errors import ContainerError


class Assembled(NamedTuple):
    """`warnings` name what the YAML lacked. `data` is unsigned if the YAML's digest is not right for it."""

    data: bytes
    warnings: list[str]


class _Entry(Codec):
    """One of `Parts`, whose other keys depend on its name."""

    def take(self, node: Any, scope: Scope) -> Any:
        name = expect(node, Keys, "a part's keys").get("Name")
        if not isinstance(name, str) or len(name) != 4 or max(name) > "\xff":
            line = min(node.lines.values(), default=None)
            raise ContainerError("a part needs a Name of four characters, such as PRIV", line=line)
        return node


class _Version(Record):
    major: U16
    minor: U16


class _Header(Record):
    hash: Annotated[bytes, Bytes(16)]
    version: Annotated[_Version, Nested(_Version)]
    file_size: U32 = 0
    part_count: U32 = 0
    part_offsets: Annotated[tuple[int, ...], Many(Int(32))] = ()


class _First(Record):
    header: Annotated[_Header, Nested(_Header)]
    parts: Annotated[tuple[Keys, ...], Many(_Entry())]


class _Second(Record):
    dxbuild_format: U32
    unedited: Annotated[bytes, Bytes(32)] = b""
    bitcode_hash: Annotated[bytes, Bytes(16)] = b""
    gaps: Annotated[tuple[bytes, ...], Many(Bytes())] = ()
    parts: Annotated[tuple[Keys, ...], Many(_Entry())] = ()


def assemble(text: str | bytes) -> Assembled:
    """Sizes, counts and offsets are recomputed, whatever the YAML says of them."""
    first, given = _read(text)
    second = given or _Second(FORMAT)
    warnings: list[str] = []
    entries = _merged_entries(first, second, warnings)
    parts = PartMaker(warnings, has_second_document=given is not None).parts(entries)
    if second.bitcode_hash:
        _follow_bitcode(parts, second.bitcode_hash)
    version = first.header.version.major, first.header.version.minor
    data = join(parts, version, second.gaps if len(second.gaps) == len(parts) + 2 else None)
    return Assembled(_with_header(data, first.header, second.unedited), warnings)


def _with_header(data: bytes, header: _Header, unedited: bytes) -> bytes:
    """Keep a digest that is right or marks a preview shader. An unedited dump keeps its whole header."""
    claimed = with_digest(data, header.hash)
    for candidate in (claimed, with_size(claimed, header.file_size)):
        if unedited and hashlib.sha256(candidate).digest() == unedited:
            return candidate
    return claimed if digest_state(claimed) in INTACT else data


def _read(text: str | bytes) -> tuple[_First, _Second | None]:
    documents = read_documents(text)
    if not 1 <= len(documents) <= 2 or not isinstance(documents[0], Keys):
        raise ContainerError(
            "this is not the dump of one container, which starts with `--- !dxcontainer` and `Header:`",
            remedy="write one with `dxbuild container dump`",
        )
    second = None
    if len(documents) == 2:
        stated = expect(documents[1], Keys, "keys in the second document").get("DxbuildFormat")
        if isinstance(stated, str) and stated != str(FORMAT):
            raise ContainerError(
                f"the dump is in format {stated[:20]!a}, and this dxbuild reads format {FORMAT}",
                remedy="upgrade dxbuild",
                line=documents[1].lines["DxbuildFormat"],
            )
        second = Nested(_Second).take(documents[1], {})
    first = Nested(_First).take(documents[0], {})
    if len(first.parts) > MAX_PARTS:
        raise ContainerError(f"there are {len(first.parts)} parts, but the limit is {MAX_PARTS}")
    return first, second


def _merged_entries(first: _First, second: _Second, warnings: list[str]) -> list[Keys]:
    """Give each part of the first document the keys of the next one with its name in the second."""
    additions: dict[str, deque[Keys]] = defaultdict(deque)
    for entry in second.parts:
        additions[entry["Name"]].append(entry)
    for entry in first.parts:
        if more := additions[entry["Name"]]:
            _merge(entry, more.popleft())
    for name, more in additions.items():
        if more:
            warnings.append(f"part {name!a} is only in the second document, so it is left out")
    return list(first.parts)


def _merge(entry: Keys, more: Keys) -> None:
    for key, value in more.items():
        if isinstance(value, Keys) and isinstance(entry.get(key), Keys):
            _merge(entry[key], value)
        elif key not in entry:
            entry[key], entry.lines[key] = value, more.lines[key]
        elif entry[key] != value or key != "Name":
            raise ContainerError(
                f"{key[:80]!a} is in both documents", remedy="keep one", line=more.lines[key]
            )


def _follow_bitcode(parts: list[tuple[str, bytes]], dumped: bytes) -> None:
    """If HASH was the bitcode's and was not itself edited, make it the bitcode's again."""
    old = ("HASH", shader_hash.encode(shader_hash.ShaderHash(False, dumped)))
    with suppress(ContainerError, ValueError):
        parts[parts.index(old)] = "HASH", shader_hash.encode(bitcode_hash(Container(parts)))
