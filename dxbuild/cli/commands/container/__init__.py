"""`dxbuild container`: its arguments. Every command line builds this parser, so the commands load late."""

import argparse
import importlib

_STRIP_OPTIONS = {
    "debug": "the embedded debug information and sources",
    "reflection": "resource names and buffer layouts",
    "root-signature": "the root signature",
    "private": "the private data",
}


def configure(parser: argparse.ArgumentParser) -> None:
    commands = parser.add_subparsers(dest="container_command", metavar="COMMAND", required=True)

    def add(name: str, module: str, summary: str) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=summary, description=summary[0].upper() + summary[1:] + ".")
        command.set_defaults(container_module=module)
        return command

    inspect = add("inspect", "reading", "show what a container or a SPIR-V module holds")
    reflect = add("reflect", "reading", "print bindings, buffer layouts and signatures as JSON")
    diff = add("diff", "reading", "say how two files or two folders differ; exit with 1 if they do")
    disasm = add("disasm", "as_text", "print DXC's annotated listing of a container, a part or bitcode")
    dump = add("dump", "as_text", "print YAML that `assemble` turns back into the same bytes")
    verify = add("verify", "checking", "check the structure, digest and hash, and run the validator")
    sign = add("sign", "writing", "validate, then write the digest that Direct3D checks")
    assemble = add("assemble", "writing", "make a container from YAML, or from DXIL text or bitcode")
    strip = add("strip", "writing", "remove parts: by default, debug information and reflection")
    extract = add("extract", "writing", "write one part to a file")
    private = add("set-private", "writing", "store a file's bytes in the PRIV part")
    rootsig = add("set-rootsig", "writing", "attach a root signature, if it covers the shader's bindings")

    for command in (inspect, reflect, disasm, dump, verify):
        command.add_argument("files", metavar="FILE", nargs="+", help="a file, or a folder to search")
        command.add_argument(
            "-j",
            "--jobs",
            type=int,
            metavar="N",
            help="use at most N processes; by default one for each core",
        )
    for command in (reflect, disasm, dump):
        command.add_argument(
            "-o", "--output", metavar="PATH", help="write to this file, or for many files into this folder"
        )
    for command in (sign, assemble, strip, extract, private, rootsig):
        command.add_argument("file", metavar="FILE")
        command.add_argument("-o", "--output", metavar="FILE", required=True, help="may be the input")
    for command in (inspect, diff, verify):
        command.add_argument("--json", action="store_true", help="print JSON")
    for command in (inspect, diff):
        command.add_argument("--stats", action="store_true", help="add instruction counts by kind")

    diff.add_argument("file", metavar="OLD")
    diff.add_argument("other", metavar="NEW")
    disasm.add_argument(
        "--parts",
        action=argparse.BooleanOptionalAction,
        help="end with a comment from which `assemble` restores the other parts; the default with -o",
    )
    assemble.add_argument("--sign", action="store_true", help="validate and sign the result")
    assemble.add_argument(
        "--parts-from", metavar="ORIGINAL", help="take the parts that a module lacks from this container"
    )
    for kind, removed in _STRIP_OPTIONS.items():
        strip.add_argument(
            f"--{kind}", dest="kinds", action="append_const", const=kind, help=f"remove {removed}"
        )
    extract.add_argument("part", metavar="PART", help="its four-character name, such as RTS0")
    form = extract.add_mutually_exclusive_group()
    form.add_argument("--bitcode", action="store_true", help="of DXIL, ILDB or STAT, write only the module")
    form.add_argument("--container", action="store_true", help="wrap it, as CreateRootSignature wants RTS0")
    private.add_argument("other", metavar="DATA")
    rootsig.add_argument(
        "other", metavar="ROOTSIG", help="a compiled root signature, or a shader that has one"
    )


def run(args: argparse.Namespace) -> int:
    """Call the function of the command's name. It may use `args.worker`, and returns the status or None."""
    from dxbuild.cli.commands.container.files import Worker, about

    module = importlib.import_module(f"{__name__}.{args.container_module}")
    with about(getattr(args, "file", None)), Worker() as args.worker:
        return getattr(module, args.container_command.replace("-", "_"))(args) or 0
