"""The commands that write a container or a part of one."""

from argparse import Namespace

import dxbuild.container
from dxbuild.cli.commands.container.checking import validated_and_signed
from dxbuild.cli.commands.container.files import about, read, tell, worker, write
from dxbuild.container import Container, DigestState, digest_state, edit
from dxbuild.container.parts import program
from dxbuild.container.parts import root_signature as rts0
from dxbuild.container.typed import decode_known
from dxbuild.errors import ContainerError, UsageError

_BITCODE_MAGIC = b"BC\xc0\xde"
_INTACT = (DigestState.SIGNED, DigestState.DEBUG)


def sign(args: Namespace) -> None:
    write(args.output, validated_and_signed(read(args.file)))


def assemble(args: Namespace) -> None:
    from dxbuild.container.yaml.assemble import assemble

    source = read(args.file)
    if source.startswith(b"DXBC"):
        raise ContainerError("this is a container already", remedy="give the output of `dump` or `disasm`")
    if source.startswith(_BITCODE_MAGIC) or args.file.lower().endswith(".ll") or b"\ntarget triple" in source:
        data = _assemble_module(source)
    else:
        data, warnings = assemble(source)
        for warning in warnings:
            tell(args.file, warning)
    _finish(args.output, validated_and_signed(data) if args.sign else data)


def _assemble_module(source: bytes) -> bytes:
    if not source.startswith(_BITCODE_MAGIC):
        try:
            source = source.decode("utf-8-sig").encode()
        except UnicodeDecodeError:
            remedy = "save it as UTF-8, as `dxbuild container disasm -o FILE` does"
            raise ContainerError("this is not UTF-8 text", remedy=remedy) from None
    with worker() as toolbox:
        assembled = Container.parse(toolbox.assemble(source))
    # Made anew, so that it has no digest: the assembler may sign what it has not validated.
    return Container(assembled.parts).to_bytes()


def strip(args: Namespace) -> None:
    data, container = _load(args.file)
    if not edit.strip(container, args.kinds or ("debug", "reflection")):
        tell(args.file, "there was nothing to strip", "note")
    _save_edit(args.output, container, data)


def set_private(args: Namespace) -> None:
    data, container = _load(args.file)
    container["PRIV"] = read(args.other)
    if not container["PRIV"]:
        raise UsageError(
            "it is empty", remedy="to remove private data, use `strip --private`", file=args.other
        )
    _save_edit(args.output, container, data)


def set_rootsig(args: Namespace) -> None:
    data, container = _load(args.file)
    with about(args.other):
        root_signature = edit.root_signature_part(read(args.other))
        rts0.decode(root_signature)
    edit.attach_root_signature(container, root_signature)
    _save_edit(args.output, container, data)


def extract(args: Namespace) -> None:
    data = read(args.file)
    container = Container.parse(data)
    name = args.part if args.part in container else args.part.upper()
    if name not in container:
        raise ContainerError(
            f"there is no part '{args.part}'", remedy=f"it has {ascii(' '.join(container))[1:-1]}"
        )
    if args.bitcode and name not in ("DXIL", "ILDB", "STAT"):
        raise UsageError(f"part {name} holds no bitcode", remedy="use --bitcode with DXIL, ILDB or STAT")
    if args.container:
        _save_edit(args.output, Container([(name, container[name])]), data)
    else:
        write(args.output, program.decode(container[name], name).bitcode if args.bitcode else container[name])


def _load(path: str) -> tuple[bytes, Container]:
    data = read(path)
    container = Container.parse(data)
    decode_known(container)
    return data, container


def _save_edit(path: str, container: Container, original: bytes) -> None:
    """These edits leave a valid shader valid, so what was signed is signed again, as DXC's builder does."""
    data, state = container.to_bytes(), digest_state(original)
    if data != original and state in _INTACT:
        data = dxbuild.container.sign(data)
    _finish(path, data)


def _finish(path: str, data: bytes) -> None:
    write(path, data)
    if digest_state(data) is DigestState.UNSIGNED:
        tell(path, "it is unsigned; `dxbuild container sign` validates and signs it", "note")
