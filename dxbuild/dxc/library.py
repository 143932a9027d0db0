"""The DXC library's calls, with bytes in and bytes out.

DXC can crash or hang on bad input, so only worker processes (and tests) create a `Dxc`.
Slots and identifiers are those of `dxcapi.h`.
"""

import ctypes
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from ctypes import CFUNCTYPE, POINTER, byref, c_char_p, c_int32, c_size_t, c_uint32, c_void_p, c_wchar_p
from typing import Any, NamedTuple

from dxbuild.dxc.com import E_FAIL, E_NOINTERFACE, ComError, Interface, guid

# Each class with the interface that we ask it for.
COMPILER = guid("73e22d93-e6ce-47f3-b5bf-f0664f39c1b0"), guid("228b4687-5a6a-4730-900c-9702b2203f54")
LINKER = guid("ef6a8087-b0ea-4d56-9e45-d07e1a8b7806"), guid("f1b5be2a-62dd-4327-a1c2-42ac1e1e78e6")
UTILS = guid("6245d6af-66e0-48fd-80b4-4d271796748c"), guid("4605c4cb-2019-492a-ada4-65f20bb7d67f")
VALIDATOR = guid("8ca3e215-f728-4cf3-8cdd-88af917587a1"), guid("a6e82bd2-1fd7-4826-9811-2857e797f49a")
ASSEMBLER = guid("d728db68-f903-4f80-94cd-dccf76ec7151"), guid("091f7a26-1c1f-4948-904b-e6e3a8a771d5")
_RESULT = guid("58346cda-dde7-4497-9461-6f87af5e0659")
_BLOB = guid("8ba5fb08-5195-40e2-ac58-0d989c3a0102")
_VERSION = guid("b04f5b50-2059-4f12-a8ff-a1e0cde1cc7e")
_VERSION_TEXT = guid("5e13e843-9d25-473c-9ad2-03b2d0b44b1e")
_UTF8 = 65001
_OUT_PDB = 3
_ROOT_SIGNATURE_ONLY = 2
_UNSIGNED_WARNING = re.compile(r"^warning: DXIL(?:\.dll| signing library).*not found.*\n*", re.M | re.I)

Include = Callable[[str], bytes | None]


class Binary(bytes):
    """An included file that is not text. DXC drops a byte order mark from text, and adds a NUL."""


class Outcome(NamedTuple):
    """What a call gave. A failed call may come with `data`, even signed: check `ok`."""

    ok: bool
    data: bytes
    log: str
    pdb: bytes = b""
    pdb_name: str = ""


class _Buffer(ctypes.Structure):
    _fields_ = (("data", c_char_p), ("size", c_size_t), ("encoding", c_uint32))


def _strings(texts: Sequence[str]) -> tuple[Any, int]:
    return (c_wchar_p * len(texts))(*texts), len(texts)


class Dxc:
    """One loaded compiler library."""

    def __init__(self, path: str, validator: str | None = None) -> None:
        # Older compilers load the validator by its bare name, which then finds this one.
        self._validator = ctypes.CDLL(validator) if validator else None
        self._create_instance = ctypes.CDLL(path).DxcCreateInstance
        # Linux builds without a linker also have other vtables: ask before any method is called.
        with self.create(LINKER):
            pass
        self._compiler = self.create(COMPILER)
        self._utils = self.create(UTILS)
        self._include: Include = lambda name: None
        self._include_error: BaseException | None = None
        self._callbacks = (
            CFUNCTYPE(c_int32, c_void_p, c_void_p, c_void_p)(lambda *_: E_NOINTERFACE),
            CFUNCTYPE(c_uint32, c_void_p)(lambda _: 1),
            CFUNCTYPE(c_uint32, c_void_p)(lambda _: 1),
            CFUNCTYPE(c_int32, c_void_p, c_wchar_p, POINTER(c_void_p))(self._load_source),
        )
        self._table = (c_void_p * 4)(*(ctypes.cast(callback, c_void_p) for callback in self._callbacks))
        self._handler = c_void_p(ctypes.addressof(self._table))

    def create(self, kind: tuple[bytes, bytes]) -> Interface:
        created = Interface()
        code = self._create_instance(*kind, byref(created))
        if code < 0:
            raise ComError(code)
        return created

    def blob(self, data: bytes, code_page: int = 0) -> Interface:
        return self._utils.get(6, data, len(data), code_page)

    def version(self) -> tuple[int, int, str]:
        """Return the major and minor version, and the full version as text."""
        major, minor, text = c_uint32(), c_uint32(), c_char_p()
        with self._compiler.query(_VERSION) as info:
            info.call(3, byref(major), byref(minor))
        with suppress(ComError), self._compiler.query(_VERSION_TEXT) as info:
            info.call(3, byref(text))
        full = text.value.decode(errors="replace") if text.value else f"{major.value}.{minor.value}"
        return major.value, minor.value, full

    def compile(self, source: bytes, arguments: Sequence[str], include: Include | None = None) -> Outcome:
        """Compile UTF-8 `source`. An exception from `include` is raised once DXC has returned."""
        self._include, self._include_error = include or (lambda name: None), None
        buffer = _Buffer(source, len(source), _UTF8)
        outcome = self._outcome(
            self._compiler, 3, byref(buffer), *_strings(arguments), byref(self._handler), _RESULT
        )
        if self._include_error is not None:
            raise self._include_error
        return outcome

    def link(
        self, libraries: Mapping[str, bytes], entry: str, profile: str, arguments: Sequence[str] = ()
    ) -> Outcome:
        """Link, registering `libraries` in order. A reused linker gives wrong results, so each is new."""
        with ExitStack() as stack:
            linker = stack.enter_context(self.create(LINKER))
            for name, data in libraries.items():
                try:
                    linker.call(3, c_wchar_p(name), stack.enter_context(self.blob(data)))
                except ComError as error:
                    return Outcome(False, b"", f"error: the linker cannot load '{name}': {error}")
            names = _strings(list(libraries))
            return self._outcome(
                linker, 4, c_wchar_p(entry), c_wchar_p(profile), *names, *_strings(arguments)
            )

    def validate(self, container: bytes, *, root_signature_only: bool = False) -> Outcome:
        """Validate. `data` is the container, signed if this validator signs."""
        with self.create(VALIDATOR) as validator, self.blob(container) as blob:
            return self._outcome(validator, 3, blob, _ROOT_SIGNATURE_ONLY if root_signature_only else 0)

    def disassemble(self, container: bytes) -> Outcome:
        outcome = self._outcome(self._compiler, 4, byref(_Buffer(container, len(container), 0)), _RESULT)
        return outcome._replace(data=outcome.data.rstrip(b"\0"))

    def assemble(self, module: bytes) -> Outcome:
        """Make a container from DXIL text or bitcode, without validating it."""
        with self.create(ASSEMBLER) as assembler, self.blob(module) as blob:
            return self._outcome(assembler, 3, blob)

    def _load_source(self, _this: int, name: str, received: Any) -> int:
        # ctypes swallows exceptions, and DXC would go on to the next include folder.
        try:
            data = self._include(name)
            if data is None:
                return E_FAIL
            received[0] = self.blob(data, 0 if isinstance(data, Binary) else _UTF8).value
        except BaseException as error:
            self._include_error = self._include_error or error
            return E_FAIL
        return 0

    @staticmethod
    def _outcome(owner: Interface, slot: int, *arguments: Any) -> Outcome:
        try:
            result = owner.get(slot, *arguments)
        except ComError as error:
            return Outcome(False, b"", f"error: {error}")
        with result, result.get(4) as data, result.get(5) as errors:
            status = c_int32()
            result.call(3, byref(status))
            log = _UNSIGNED_WARNING.sub("", errors.content().rstrip(b"\0").decode(errors="replace"))
            if status.value < 0 and not log.strip():
                log = f"error: {ComError(status.value)}"
            return Outcome(status.value >= 0, data.content(), log, *_pdb(result))


def _pdb(result: Interface) -> tuple[bytes, str]:
    with suppress(ComError), result.query(_RESULT) as outputs:
        if outputs.raw(6, c_int32, _OUT_PDB):
            with Interface() as pdb, Interface() as name:
                outputs.call(7, _OUT_PDB, _BLOB, byref(pdb), byref(name))
                return pdb.content(), name.raw(6, c_wchar_p) if name else ""
    return b"", ""
