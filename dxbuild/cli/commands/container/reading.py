"""The commands that only print: inspect, reflect, disasm, dump and diff."""

import sys
from argparse import Namespace

import msgspec

from dxbuild.cli.commands.container import listing
from dxbuild.cli.commands.container.checking import refuse_if_too_new
from dxbuild.cli.commands.container.files import about, emit, emit_json, printable, read, tell, worker
from dxbuild.container import Container, reflection
from dxbuild.container.inspection import diff as differences
from dxbuild.container.inspection.describe import describe
from dxbuild.container.typed import decode_known
from dxbuild.errors import ContainerError, DxbuildError


def inspect(args: Namespace) -> None:
    data = read(args.file)
    described = describe(data)
    if args.stats:
        with worker() as toolbox:
            described["instructions"] = toolbox.instruction_counts(data)
    if args.json:
        emit_json(described)
    else:
        emit(printable(listing.render(args.file, described)))


def reflect(args: Namespace) -> None:
    reflected = reflection.reflect(read(args.file))
    if not reflected.complete:
        tell(args.file, f"the container lacks {', '.join(reflected.missing)}; reflect before stripping")
    emit_json(msgspec.to_builtins(reflected), args.output)


def disasm(args: Namespace) -> None:
    data = read(args.file)
    parts = decode_known(Container.parse(data))
    if "DXIL" not in parts and "ILDB" not in parts:
        raise ContainerError(
            "there is no DXIL in it", remedy="`dxbuild container inspect` shows what it holds"
        )
    try:
        with worker() as toolbox:
            text = toolbox.disassemble(data)
    except DxbuildError as error:
        refuse_if_too_new(error.message)
        raise
    if args.output or not sys.stdout.isatty():
        emit(text, args.output)
        if "RTS0" in parts or ("RDAT" in parts and parts["RDAT"].subobjects):
            lost = "root signature" if "RTS0" in parts else "subobjects"
            tell(args.file, f"a container assembled from this listing will lack the {lost}", "note")
        return
    from rich.console import Console
    from rich.syntax import Syntax

    Console().print(Syntax("", "llvm", theme="ansi_dark").highlight(printable(text)), soft_wrap=True, end="")


def dump(args: Namespace) -> None:
    from dxbuild.container.yaml.dump import dump

    emit(dump(read(args.file)), args.output)


def diff(args: Namespace) -> int:
    contents, counts = [], []
    for path in (args.file, args.other):
        with about(path):
            contents.append(read(path))
            describe(contents[-1])
            if args.stats:
                with worker() as toolbox:
                    counts.append(toolbox.instruction_counts(contents[-1]))
    found = differences.diff(*contents)
    if args.stats:
        found += differences.compare(counts[0], counts[1], "instructions")
    if args.json:
        emit_json({"same": not found, "differences": [each._asdict() for each in found]})
    else:
        emit(printable("".join(map(listing.difference, found))) or "The containers are the same.\n")
    return int(bool(found))
