"""`verify`, and the validation that comes before signing."""

import re
from argparse import Namespace

from dxbuild.cli.commands.container.files import emit, emit_json, printable, read, worker
from dxbuild.container import Container, sign
from dxbuild.container import verify as checks
from dxbuild.container.verify import Check
from dxbuild.errors import ContainerError, DxbuildError, ToolchainError

_TOO_NEW = re.compile(
    r"(?:Validator|Dxil) version in metadata \((\S+)\) is not supported|Unknown shader model '\w+_6_(\d+)'"
)
_VERDICTS = {True: "ok", False: "FAILED", None: "skipped"}


def verify(args: Namespace) -> int:
    data = read(args.file)
    try:
        made = checks.verify(data)
    except ContainerError as error:
        if args.json:
            emit_json({"ok": False, "checks": [Check("structure", False, error.message)._asdict()]})
        raise
    try:
        made.append(_validate(data))
    except ToolchainError as error:
        made.append(Check("validator", None, error.message))
    passed = all(check.passed is not False for check in made)
    if args.json:
        emit_json({"ok": passed, "checks": [check._asdict() for check in made]})
    else:
        for name, verdict, detail in made:
            emit(
                f"{name:<15} {_VERDICTS[verdict]:<8} {printable(detail)}".replace("\n", "\n" + " " * 25)
                + "\n"
            )
    return int(not passed)


def validated_and_signed(data: bytes) -> bytes:
    for check in checks.verify(data):
        if check.passed is False and check.name != "digest":
            raise ContainerError(
                f"not signed, since its {check.name} is wrong: {check.detail}", remedy="build it again"
            )
    check = _validate(data)
    if not check.passed:
        reason = "it fails validation:\n" if check.passed is False else "it cannot be validated: "
        raise ContainerError(f"not signed, since {reason}{check.detail}")
    return sign(data)


def _validate(data: bytes) -> Check:
    container = Container.parse(data)
    if "DXIL" not in container and set(container) != {"RTS0"}:
        return Check("validator", None, "DXC validates only DXIL and root signatures")
    if checks.is_offline_library(container):
        return Check("validator", None, "a lib_6_x library is only for linking")
    try:
        with worker() as toolbox:
            complaint = toolbox.validate(data)
    except ToolchainError:
        raise
    except DxbuildError as error:
        complaint = error.message
    refuse_if_too_new(complaint or "")
    return Check("validator", not complaint, (complaint or "passes").strip())


def refuse_if_too_new(complaint: str) -> None:
    """Blame the compiler, not the file, if DXC's complaint is only that the file is from a later one."""
    if match := _TOO_NEW.search(complaint):
        raise ToolchainError(
            f"the container needs DXC {match[1] or f'1.{match[2]}'}, and this one is older",
            remedy="set DXBUILD_DXC to a newer DXC",
        )
