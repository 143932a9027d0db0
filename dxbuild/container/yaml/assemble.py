"""Make a container from YAML: our dump, or what LLVM's obj2yaml writes."""

import hashlib
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Annotated, Any, NamedTuple

from dxbuild.container.digest import DigestState, digest_state
from dxbuild.container.edit import bitcode_hash
from dxbuild.container.envelope import MAX_PARTS, NO_DIGEST, Container, join, with_digest
from dxbuild.container.parts import shader_hash
from dxbuild.container.parts.fields import U16, U32, Bytes, Codec, Int, Many, Scope, expect
from dxbuild.container.parts.layout import Nested, Record
from dxbuild.container.parts.pipeline import Pipeline, mask_words
from dxbuild.container.typed import KINDS
from dxbuild.container.yaml.dump import FORMAT
from dxbuild.container.yaml.signature_order import restore_name_order
from dxbuild.container.yaml.text import Keys, read_documents
from dxbuild.errors import ContainerError, did_you_mean

MAX_ZERO_FILL = 64 << 20
_SIGNATURES = {
    "ISG1": "sig_input_elements",
    "OSG1": "sig_output_elements",
    "PSG1": "sig_patch_or_prim_elements",
}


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
    first, second = _read(text)
    additions: dict[str, deque[Keys]] = defaultdict(deque)
    for entry in second.parts:
        additions[entry["Name"]].append(entry)
    entries = [
        _merged(entry, more.popleft()) if (more := additions[entry["Name"]]) else entry
        for entry in first.parts
    ]
    warnings = [
        f"part {name!a} is only in the second document, so it is left out"
        for name, more in additions.items()
        if more
    ]
    parts = _parts(entries, warnings)
    if second.bitcode_hash:
        _follow_bitcode(parts, second.bitcode_hash)
    version = first.header.version.major, first.header.version.minor
    data = join(parts, version, second.gaps if len(second.gaps) == len(parts) + 2 else None)
    claimed = with_digest(data, first.header.hash)
    intact = digest_state(claimed) in (DigestState.SIGNED, DigestState.DEBUG)
    if first.header.hash != NO_DIGEST and (intact or hashlib.sha256(claimed).digest() == second.unedited):
        data = claimed
    return Assembled(data, warnings)


def _read(text: str | bytes) -> tuple[Any, Any]:
    documents = read_documents(text)
    if not 1 <= len(documents) <= 2 or not isinstance(documents[0], Keys):
        raise ContainerError(
            "this is not the dump of one container, which starts with `--- !dxcontainer` and `Header:`",
            remedy="write one with `dxbuild container dump`",
        )
    second: Record = _Second(FORMAT)
    if len(documents) == 2:
        stated = expect(documents[1], Keys, "keys in the second document").get("DxbuildFormat")
        if isinstance(stated, str) and stated != str(FORMAT):
            raise ContainerError(
                f"the dump is in format {stated[:20]!a}, and this dxbuild reads format {FORMAT}",
                remedy="upgrade dxbuild",
                line=documents[1].lines["DxbuildFormat"],
            )
        second = Nested(_Second).take(documents[1], {})
    first: Any = Nested(_First).take(documents[0], {})
    if len(first.parts) > MAX_PARTS:
        raise ContainerError(f"there are {len(first.parts)} parts, but the limit is {MAX_PARTS}")
    return first, second


def _merged(entry: Keys, more: Keys) -> Keys:
    for key, value in more.items():
        if isinstance(value, Keys) and isinstance(entry.get(key), Keys):
            _merged(entry[key], value)
        elif key not in entry:
            entry[key], entry.lines[key] = value, more.lines[key]
        elif entry[key] != value or key != "Name":
            raise ContainerError(
                f"{key[:80]!a} is in both documents", remedy="keep one", line=more.lines[key]
            )
    return entry


def _parts(entries: list[Keys], warnings: list[str]) -> list[tuple[str, bytes]]:
    contents: list[Any] = []
    zeros = 0
    for entry in entries:
        with _placed(entry):
            content = _content(entry)
            if content is None:
                size = Int(32).take(entry.get("Size", "0"), {})
                if (zeros := zeros + size) > MAX_ZERO_FILL:
                    raise ContainerError(f"parts without content may claim {MAX_ZERO_FILL} bytes at most")
                if size and entry["Name"] != "SFI0":
                    warnings.append(
                        f"part {entry['Name']!a} has no content in the YAML, so it is {size} zeros"
                    )
                content = bytes(size)
            contents.append(content)
    info = next((content for content in contents if isinstance(content, Pipeline)), None)
    if info and info.uses_view_id and info.sig_prim_vectors and not info.primitive_masks:
        info.primitive_masks = (0,) * mask_words(info.sig_prim_vectors)
        warnings.append("the YAML does not say which primitive outputs depend on the view, so none does")
    parts = []
    for entry, content in zip(entries, contents, strict=True):
        name = entry["Name"]
        with _placed(entry):
            if not isinstance(content, bytes):
                if name in _SIGNATURES and info and content.parameters and not content.name_order:
                    size = Int(32).take(entry.get("Size", "0"), {})
                    content = restore_name_order(content, getattr(info, _SIGNATURES[name]), size)
                content = KINDS[name].encode(content)
        parts.append((name, content))
    return parts


def _content(entry: Keys) -> Any:
    """Return a part's fields or bytes, or None if it has only a name and a size."""
    codecs: dict[str, Codec] = {"Bytes": Bytes()}
    if kind := KINDS.get(entry["Name"]):
        codecs[kind.key] = kind.codec
    given = [key for key in entry if key not in ("Name", "Size")]
    for key in given:
        if key not in codecs:
            remedy = did_you_mean(key[:80], [*codecs, "Size"]) or f"this part takes {' or '.join(codecs)}"
            raise ContainerError(f"unknown key {key[:80]!a}", remedy=remedy, line=entry.lines[key])
    if len(given) > 1:
        raise ContainerError(f"it has both {' and '.join(given)}", remedy="keep one")
    return codecs[given[0]].take(entry[given[0]], {}) if given else None


@contextmanager
def _placed(entry: Keys) -> Iterator[None]:
    try:
        yield
    except ContainerError as error:
        error.message = f"part {ascii(entry['Name'])[1:-1]}: {error.message}"
        error.line = error.line or entry.lines["Name"]
        raise


def _follow_bitcode(parts: list[tuple[str, bytes]], dumped: bytes) -> None:
    """If HASH was the bitcode's and was not itself edited, make it the bitcode's again."""
    old = ("HASH", shader_hash.encode(shader_hash.ShaderHash(False, dumped)))
    with suppress(ContainerError, ValueError):
        parts[parts.index(old)] = "HASH", shader_hash.encode(bitcode_hash(Container(parts)))
