"""The file in which a server leaves its address and token. Only the user who runs it can read that."""

import os
import sys
from contextlib import suppress
from typing import NamedTuple

from dxbuild.engine.workspace import STATE_FOLDER
from dxbuild.files.atomic import cannot_write
from dxbuild.files.stamps import native
from dxbuild.project.model import Project


class Address(NamedTuple):
    """The file's one line: HOST PORT TOKEN."""

    host: str
    port: int
    token: str


def address_path(project: Project) -> str:
    """It lies beside the config's state folder, which `dxbuild clean` removes."""
    return os.path.normpath(os.path.join(project.root, project.out, STATE_FOLDER, f"{project.config}.server"))


def read_address(path: str) -> Address | None:
    try:
        with open(native(path), encoding="ascii") as file:
            host, port, token = file.read().split()
        return Address(host, int(port), token)
    except (OSError, ValueError):
        return None


def leave_address(path: str, address: Address) -> None:
    beside = native(f"{path}.{os.urandom(6).hex()}")
    try:
        os.makedirs(os.path.dirname(beside), exist_ok=True)
        with open(_create_private(beside), "wb") as file:
            file.write(f"{address.host} {address.port} {address.token}\n".encode())
        os.replace(beside, native(path))
    except OSError as error:
        with suppress(OSError):
            os.remove(beside)
        raise cannot_write(path, error) from None


def withdraw_address(path: str, address: Address) -> None:
    """Remove the file, unless a later server has taken it over."""
    if read_address(path) == address:
        with suppress(OSError):
            os.remove(native(path))


if sys.platform == "win32":

    def _create_private(path: str) -> int:
        """Windows ignores a mode, so the file is born with an access list that names the user alone."""
        import ctypes
        import msvcrt
        from ctypes import byref, c_void_p

        class SecurityAttributes(ctypes.Structure):
            _fields_ = (("size", ctypes.c_uint32), ("descriptor", c_void_p), ("inherit", ctypes.c_int))

        def check(succeeded: int) -> None:
            if not succeeded:
                raise ctypes.WinError(ctypes.get_last_error())

        kernel = ctypes.WinDLL("kernel32", use_last_error=True)
        security = ctypes.WinDLL("advapi32", use_last_error=True)
        own_token, token_user, write, create_new = c_void_p(-4), 1, 0x40000000, 1
        user, size, sid = (c_void_p * 32)(), ctypes.c_uint32(), ctypes.c_wchar_p()
        check(security.GetTokenInformation(own_token, token_user, user, ctypes.sizeof(user), byref(size)))
        check(security.ConvertSidToStringSidW(c_void_p(user[0]), byref(sid)))
        access_list, descriptor = f"D:P(A;;FA;;;{sid.value})", c_void_p()
        kernel.LocalFree(sid)
        parse = security.ConvertStringSecurityDescriptorToSecurityDescriptorW
        check(parse(access_list, 1, byref(descriptor), None))
        attributes = SecurityAttributes(ctypes.sizeof(SecurityAttributes), descriptor, False)
        kernel.CreateFileW.restype = ctypes.c_ssize_t
        handle = kernel.CreateFileW(path, write, 0, byref(attributes), create_new, 0, None)
        try:
            check(handle != -1)
        finally:
            kernel.LocalFree(descriptor)
        return msvcrt.open_osfhandle(handle, os.O_WRONLY | os.O_NOINHERIT)

else:

    def _create_private(path: str) -> int:
        return os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
