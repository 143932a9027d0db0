"""Call COM interfaces through ctypes, by vtable slot. Knows nothing of shaders."""

import ctypes
import functools
from ctypes import byref, c_int32, c_size_t, c_uint32, c_void_p
from typing import Any, Self

E_FAIL = -0x7FFFBFFB
E_NOINTERFACE = -0x7FFFBFFE


def guid(text: str) -> bytes:
    """Return the in-memory form of a GUID."""
    first, second, third, *rest = map(bytes.fromhex, text.split("-"))
    return first[::-1] + second[::-1] + third[::-1] + b"".join(rest)


class ComError(Exception):
    """A call returned a failing HRESULT."""

    def __init__(self, code: int) -> None:
        super().__init__(f"DXC returned error {code & 0xFFFFFFFF:#010x}")


@functools.cache
def _method(table: int, slot: int, result: Any) -> Any:
    function = ctypes.CFUNCTYPE(result)(c_size_t.from_address(table + slot * ctypes.sizeof(c_size_t)).value)
    function.argtypes = None  # type: ignore[assignment]
    return function


class Interface(c_void_p):
    """An owned interface pointer. `with` releases it."""

    def raw(self, slot: int, result: Any, *arguments: Any) -> Any:
        """Call a method. Pass pointers as ctypes objects: a bare int goes as 32 bits."""
        if not self.value:
            raise ComError(E_FAIL)
        table = c_size_t.from_address(self.value).value
        return _method(table, slot, result)(self, *arguments)

    def call(self, slot: int, *arguments: Any) -> None:
        """Call a method that returns an HRESULT."""
        code = self.raw(slot, c_int32, *arguments)
        if code < 0:
            raise ComError(code)

    def get(self, slot: int, *arguments: Any) -> "Interface":
        """Call a method whose last argument receives an interface."""
        received = Interface()
        self.call(slot, *arguments, byref(received))
        return received

    def query(self, iid: bytes) -> "Interface":
        return self.get(0, iid)

    def content(self) -> bytes:
        """Return the bytes of an `IDxcBlob`; a null pointer is empty."""
        if not self:
            return b""
        return ctypes.string_at(self.raw(3, c_void_p), self.raw(4, c_size_t))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self:
            self.raw(2, c_uint32)
