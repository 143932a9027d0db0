"""Turn a source file, as someone saved it, into bytes that DXC reads the same way on every system."""

import codecs
import hashlib
import re

from dxbuild.errors import DxbuildError

_WIDE = {codecs.BOM_UTF32_LE: "utf-32", codecs.BOM_UTF32_BE: "utf-32"}
_WIDE |= {codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
_LFS_POINTER = b"version https://git-lfs."
# In Shift-JIS, GBK and Big5 a character's second byte may be 0x5C, which would swallow the next line.
_FALSE_CONTINUATION = re.compile(rb"(//(?:[\0-\x09\x0b-\x7f]|[\x80-\xff][^\n])*[\x81-\xfe])\\(?=[ \t]*\r?\n)")
_ONCE = re.compile(rb"^([ \t]*(?:/\*.*?\*/[ \t]*)?)#[ \t]*pragma[ \t]+once\b", re.M)


def refuse_pointer(name: str, data: bytes) -> None:
    if data.startswith(_LFS_POINTER):
        raise DxbuildError(
            "this is a Git LFS pointer, not the file itself", remedy="run `git lfs pull`", file=name
        )


def as_utf8(name: str, data: bytes) -> bytes:
    """Bytes of a legacy encoding stay as they are: DXC accepts them in comments."""
    refuse_pointer(name, data)
    if encoding := next((encoding for mark, encoding in _WIDE.items() if data.startswith(mark)), None):
        return data.decode(encoding, "replace").encode()
    if b"\0" in data[:8]:
        raise DxbuildError(
            "this is a binary file, or UTF-16 without a byte order mark", remedy="save it as UTF-8", file=name
        )
    if data.isascii() or data.decode(errors="ignore").encode() == data:
        return data
    return _FALSE_CONTINUATION.sub(rb"\1?", data)


def has_pragma_once(text: bytes) -> bool:
    return b"once" in text and _ONCE.search(text.removeprefix(codecs.BOM_UTF8)) is not None


def with_guard(text: bytes, identity: str) -> bytes:
    """Replace `#pragma once`, which DXC applies to a spelling, by a guard that applies to the file."""
    guard = b"DXBUILD_ONCE_" + hashlib.sha256(identity.encode()).hexdigest()[:16].encode()
    body = _ONCE.sub(rb"\1#define " + guard, text.removeprefix(codecs.BOM_UTF8))
    return b"#ifndef %s\n#line 1\n%s\n\n#endif\n" % (guard, body)


def with_defines(text: bytes, defines: list[str]) -> bytes:
    """Put `NAME=value` defines at the top, for values that DXC would garble as arguments."""
    lines = "".join(f"#define {define.replace('=', ' ', 1)}\n" for define in defines)
    return lines.encode() + b"#line 1\n" + text.removeprefix(codecs.BOM_UTF8)
