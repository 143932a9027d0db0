"""Turn the entries of a dump's `Parts` into the parts' bytes."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from dxbuild.container.parts import pipeline
from dxbuild.container.parts.fields import Bytes, Codec, Int
from dxbuild.container.parts.layout import WARNINGS, Nested
from dxbuild.container.parts.pipeline import Pipeline
from dxbuild.container.parts.signature import Signature
from dxbuild.container.typed import KINDS
from dxbuild.container.yaml.signature_order import restore_name_order
from dxbuild.container.yaml.stored import MAX_ZERO_FILL, Stored
from dxbuild.container.yaml.text import Keys
from dxbuild.errors import ContainerError, did_you_mean

_KEYS_OF_ANY_PART = ("Name", "Size", "Padding", "Stored")
_SIGNATURES = {
    "ISG1": "sig_input_elements",
    "OSG1": "sig_output_elements",
    "PSG1": "sig_patch_or_prim_elements",
}


class PartMaker:
    """Makes the parts of one container, and adds to `warnings` what their YAML lacked.

    Without a second document, the YAML is in LLVM's form, and what yaml2obj accepts is accepted.
    """

    def __init__(self, warnings: list[str], *, has_second_document: bool) -> None:
        self._warnings = warnings
        self._has_second_document = has_second_document
        self._zeros = 0

    def parts(self, entries: list[Keys]) -> list[tuple[str, bytes]]:
        contents = []
        for entry in entries:
            with _placed(entry):
                contents.append(self._content(entry))
        info = next((content for content in contents if isinstance(content, Pipeline)), None)
        parts = []
        for entry, content in zip(entries, contents, strict=True):
            with _placed(entry):
                encoded = content if isinstance(content, bytes) else self._encode(entry, content, info)
                parts.append((entry["Name"], self._as_stored(entry, encoded)))
        return parts

    def _content(self, entry: Keys) -> Any:
        """Return a part's fields, or its bytes."""
        name = entry["Name"]
        codecs: dict[str, Codec] = {"Bytes": Bytes()}
        if kind := KINDS.get(name):
            codecs[kind.key] = kind.codec
        given = [key for key in entry if key not in _KEYS_OF_ANY_PART]
        for key in given:
            if key not in codecs:
                near = did_you_mean(key[:80], [*codecs, *_KEYS_OF_ANY_PART])
                remedy = near or f"this part takes {' or '.join(codecs)}"
                raise ContainerError(f"unknown key {key[:80]!a}", remedy=remedy, line=entry.lines[key])
        if len(given) > 1:
            raise ContainerError(f"it has both {' and '.join(given)}", remedy="keep one")
        if given:
            return codecs[given[0]].take(entry[given[0]], {WARNINGS: self._warnings})
        if "Padding" in entry:
            return b""
        size = self._count_zeros(_number(entry, "Size"))
        if name in _SIGNATURES:
            self._warnings.append(f"part {name!a} has no content in the YAML, so it has no rows")
            return KINDS[name].encode(Signature(())).ljust(size, b"\0")
        if size and name != "SFI0":
            self._warnings.append(f"part {name!a} has no content in the YAML, so it is {size} zeros")
        return bytes(size)

    def _encode(self, entry: Keys, fields: Any, info: Pipeline | None) -> bytes:
        name = entry["Name"]
        if isinstance(fields, Pipeline):
            self._complete_tables(fields)
        elif name in _SIGNATURES and info and _has_lost_its_order(entry, fields):
            fields = restore_name_order(fields, getattr(info, _SIGNATURES[name]), _number(entry, "Size"))
        return KINDS[name].encode(fields)

    def _complete_tables(self, info: Pipeline) -> None:
        if info.irregular_tables:
            return
        if info.uses_view_id and info.sig_prim_vectors and not info.primitive_masks:
            info.primitive_masks = (0,) * pipeline.mask_words(info.sig_prim_vectors)
            self._warnings.append(
                "the YAML does not say which primitive outputs depend on the view, so none does"
            )
        if not self._has_second_document and (problem := pipeline.table_problem(info)):
            info.irregular_tables = True
            self._warnings.append(f"part PSV0: {problem}")

    def _as_stored(self, entry: Keys, encoded: bytes) -> bytes:
        if "Stored" not in entry:
            return encoded + bytes(self._count_zeros(_number(entry, "Padding")))
        stored = Nested(Stored).take(entry["Stored"], {})
        if stored.fits(encoded):
            self._count_zeros(max(0, stored.size - len(encoded)))
            return stored.apply(encoded)
        self._warnings.append(
            f"part {entry['Name']!a} was edited, so it is laid out as DXC would, and its Stored is not used"
        )
        return encoded

    def _count_zeros(self, count: int) -> int:
        self._zeros += count
        if self._zeros > MAX_ZERO_FILL:
            raise ContainerError(f"padding and parts without content may claim {MAX_ZERO_FILL} bytes at most")
        return count


def _has_lost_its_order(entry: Keys, signature: Signature) -> bool:
    is_laid_out = bool(signature.name_order) or "Stored" in entry or "Padding" in entry
    return not is_laid_out and any(parameter.name for parameter in signature.parameters)


def _number(entry: Keys, key: str) -> int:
    return Int(32).take(entry.get(key, "0"), {})


@contextmanager
def _placed(entry: Keys) -> Iterator[None]:
    try:
        yield
    except ContainerError as error:
        error.message = f"part {ascii(entry['Name'])[1:-1]}: {error.message}"
        error.line = error.line or entry.lines["Name"]
        raise
