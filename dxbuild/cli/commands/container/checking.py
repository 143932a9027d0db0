"""`verify`, and the validation that comes before signing."""

import re
from argparse import Namespace

from dxbuild.cli.commands.container.batch import Batch, Input, Wanted
from dxbuild.cli.commands.container.files import NeedsNewerDxc, Worker, emit, printable
from dxbuild.cli.console.printer import plural
from dxbuild.container import Container, sign
from dxbuild.container import verify as checks
from dxbuild.container.verify import Check
from dxbuild.errors import ContainerError, DxbuildError, ToolchainError

_TOO_NEW = re.compile(
    r"(?:Validator|Dxil) version in metadata \((?!0\.0)(\S+)\) is not supported"
    r"|Unknown shader model '\w+_6_(\d+)'"
)
_NOT_FOR_VALIDATION = "Validator version in metadata (0.0) is not supported"
_VERDICTS = {True: "ok", False: "FAILED", None: "skipped"}


def verify(args: Namespace) -> int:
    batch = Batch(args.files, Wanted(with_one_of=["DXIL", "RTS0", "SHDR", "SHEX"]))
    not_validated: list[str] = []  # the reason, for each such file

    def check(each: Input, data: bytes) -> bool:
        try:
            made = checks.verify(data)
        except ContainerError as error:
            if args.json:
                batch.emit_json(
                    each, {"ok": False, "checks": [Check("structure", False, error.message)._asdict()]}
                )
            raise
        try:
            made.append(_validate(args.worker, data)[0])
        except ToolchainError as error:
            made.append(Check("validator", None, error.message))
        if made[-1].passed is None:
            not_validated.append(made[-1].detail)
        failed = [check for check in made if check.passed is False]
        if args.json:
            batch.emit_json(each, {"ok": not failed, "checks": [check._asdict() for check in made]})
        elif not batch.is_many:
            emit(_lines(made, ""))
        elif failed:
            emit(f"{printable(each.path)}\n{_lines(failed, '  ')}")
        return not failed

    status = batch.run(check)
    if batch.is_many and not args.json:
        emit(f"{plural(len(batch.inputs), 'container')} checked, {batch.failures:,} failed.\n")
        for reason in dict.fromkeys(not_validated):
            emit(f"The validator skipped {not_validated.count(reason):,}: {printable(reason)}.\n")
    return status


def _lines(made: list[Check], indent: str) -> str:
    lines = []
    for name, passed, detail in made:
        start = f"{indent}{name:<15} {_VERDICTS[passed]:<8} "
        lines.append(start + printable(detail).replace("\n", "\n" + " " * len(start)) + "\n")
    return "".join(lines)


def validated_and_signed(worker: Worker, data: bytes) -> bytes:
    for check in checks.verify(data):
        if check.passed is False and check.name != "digest":
            raise ContainerError(
                f"not signed, since its {check.name} is wrong: {check.detail}", remedy="build it again"
            )
    check, validated = _validate(worker, data)
    if not check.passed:
        reason = "it fails validation:\n" if check.passed is False else "it cannot be validated: "
        raise ContainerError(f"not signed, since {reason}{check.detail}")
    return sign(data, like=validated)


def _validate(worker: Worker, data: bytes) -> tuple[Check, bytes]:
    """Return the validator's verdict, and the container as the validator signed it."""
    container = Container.parse(data)
    if "DXIL" not in container and set(container) != {"RTS0"}:
        return Check("validator", None, "DXC validates only DXIL and root signatures"), b""
    if checks.is_offline_library(container):
        return Check("validator", None, "a lib_6_x library is only for linking"), b""
    try:
        answer = worker.toolbox.validate(checks.for_validator(container))
        complaint, validated = answer.complaint or "", answer.data
    except ToolchainError:
        raise
    except DxbuildError as error:
        complaint, validated = error.message, b""
    refuse_if_too_new(complaint)
    if _NOT_FOR_VALIDATION in complaint:
        complaint = "it was built with -validator-version 0.0, which no validator accepts; remove that flag"
    return Check("validator", not complaint, complaint.strip() or "passes"), validated


def refuse_if_too_new(complaint: str) -> None:
    """Blame the compiler, not the file, if DXC's complaint is only that the file is from a later one."""
    if match := _TOO_NEW.search(complaint):
        raise NeedsNewerDxc(
            f"the container needs DXC {match[1] or f'1.{match[2]}'}, and this one is older",
            remedy="set DXBUILD_DXC to a newer DXC",
        )
