"""DXC's validator, assembler and disassembler, and LLVM's reader, for files that may crash them."""

import os
from contextlib import closing
from typing import Self

import msgspec

from dxbuild.cache.sqlite import LocalStore
from dxbuild.errors import DxbuildError, ToolchainError
from dxbuild.files.paths import cache_folder
from dxbuild.files.tracked import TrackedFiles
from dxbuild.toolchain.choose import Requirement, choose
from dxbuild.workers import protocol
from dxbuild.workers.pool import Pool


class Toolbox:
    """One worker, started when it is first needed. Raises ToolchainError if there is no compiler to use."""

    def __init__(self, dxc: str | None = None, timeout: float = 120) -> None:
        self._requirement = Requirement(dxc)
        self._has_compiler = False
        self._why_no_compiler: ToolchainError | None = None
        self._pool = Pool(1, timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.close()

    def validate(self, data: bytes) -> protocol.Answer:
        """The answer has the validator's complaint, or else the container, signed if this validator signs."""
        return self._ask("validate", data)

    def disassemble(self, data: bytes) -> str:
        return self._demand("disassemble", data).decode(errors="replace")

    def assemble(self, module: bytes) -> bytes:
        return self._demand("assemble", module)

    def instruction_counts(self, data: bytes) -> dict[str, int]:
        """Needs no compiler."""
        return msgspec.json.decode(self._demand("count", data), type=dict[str, int])

    def _demand(self, action: str, data: bytes) -> bytes:
        answer = self._ask(action, data)
        if answer.complaint is not None:
            raise DxbuildError(answer.complaint.removeprefix("error: "))
        return answer.data

    def _ask(self, action: str, data: bytes) -> protocol.Answer:
        if action != "count" and not self._has_compiler:
            self._choose_compiler()
        reply: protocol.Answer | protocol.Fault = self._pool.submit(protocol.Tool(action, data)).result()
        if isinstance(reply, protocol.Fault):
            tool = "LLVM's bitcode reader" if action == "count" else "DXC"
            raise DxbuildError(f"{tool} {reply.what}", remedy="the file is probably corrupt: build it again")
        return reply

    def _choose_compiler(self) -> None:
        """Search only once, however many files are asked about."""
        if self._why_no_compiler:
            raise self._why_no_compiler.with_traceback(None)
        try:
            with closing(LocalStore(cache_folder())) as store:
                toolchain = choose(self._requirement, TrackedFiles(os.getcwd()), store)
        except ToolchainError as error:
            self._why_no_compiler = error
            raise
        self._pool.begin(protocol.Setup(toolchain.library, toolchain.validator))
        self._has_compiler = True
