"""`dxbuild init`."""

import argparse
import os
import shlex
import textwrap
from pathlib import Path

import dxbuild
from dxbuild.cli.console.printer import Printer, plural
from dxbuild.engine.load import MANIFEST, load
from dxbuild.engine.options import Options
from dxbuild.errors import DxbuildError, ManifestError, UsageError
from dxbuild.files.paths import real_path
from dxbuild.files.tracked import TrackedFiles
from dxbuild.importers.draft import Draft
from dxbuild.importers.files import name_in
from dxbuild.importers.folder import from_folder
from dxbuild.importers.msbuild.drafting import from_projects
from dxbuild.importers.shadermake.compiles import Config
from dxbuild.importers.shadermake.drafting import from_shadermake
from dxbuild.importers.shadermake.options import GLOBAL, Given
from dxbuild.importers.writing import manifest_text

_STARTER = Path(dxbuild.__file__).parent / "data" / "starter"
_STARTER_SHADER = "shaders/tint.hlsl"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Without --from, it proposes targets for the HLSL in the folder, or writes a starter shader. "
        "With a ShaderMake config it takes ShaderMake's options, such as -I, -D and -m."
    )
    add = parser.add_argument
    add("-C", dest="directory", metavar="DIR", default=".", help="where to write the manifest")
    add(
        "--from",
        dest="origins",
        action="extend",
        nargs="+",
        default=[],
        metavar="FILE",
        help="a ShaderMake config, or one or more .vcxproj files",
    )
    add("--property", action="append", default=[], metavar="NAME=VALUE", help="set an MSBuild property")
    add("rest", nargs="*", metavar="-- OPTION", help="ShaderMake's command line, as it is")
    for name, option in GLOBAL.items():
        flags = [f"-{option.letter}"] * bool(option.letter) + [f"--{name}"]
        shown = "x64 or another of a .vcxproj; DXIL or SPIRV" if name == "platform" else argparse.SUPPRESS
        if name != "help" and option.value:
            add(
                *flags,
                dest="options",
                action="append",
                type=f"--{name}={{}}".format,
                help=shown,
                metavar="NAME",
            )
        elif name != "help":
            add(*flags, dest="options", action="append_const", const=f"--{name}", help=shown)


def run(args: argparse.Namespace) -> int:
    files = TrackedFiles(real_path(os.path.abspath(args.directory)))
    printer, path = Printer(root=files.root), Path(files.root, MANIFEST)
    if os.path.lexists(path):
        raise UsageError(
            f"'{printer.path(MANIFEST)}' exists already",
            remedy="move it away, or name another folder with -C",
        )
    try:
        if draft := _draft(args, files):
            _say_notes(draft, printer)
            if not draft.items:
                raise ManifestError("no shaders were found", remedy="write a [shader] table in dxbuild.toml")
            _create(path, manifest_text(draft, files).encode())
        else:
            for name in (_STARTER_SHADER, MANIFEST):
                _create(Path(files.root, name), (_STARTER / name).read_bytes())
        plan = load(Options(), TrackedFiles(files.root), MANIFEST).plan
    except DxbuildError as error:
        printer.error(error)
        if path.exists():
            printer.say(f"dxbuild: wrote {printer.path(MANIFEST)}; mend it as above, and run `dxbuild`")
        return error.status
    written = " and ".join(map(printer.path, [MANIFEST] if draft else [MANIFEST, _STARTER_SHADER]))
    counts = f"{plural(len(plan.by_target), 'target')}, {plural(len(plan.steps), 'variant')}"
    command = "dxbuild" if args.directory == "." else f"dxbuild -C {shlex.quote(args.directory)}"
    printer.say(f"dxbuild: wrote {written} ({counts}); `{command}` builds them")
    return 0


def _draft(args: argparse.Namespace, files: TrackedFiles) -> Draft | None:
    words = [*(args.options or ()), *args.rest]
    given = Given(words, GLOBAL)
    origins = [name_in(files, real_path("."), real_path(os.path.abspath(name))) for name in args.origins]
    projects = [name for name in origins if name.lower().endswith("proj")]
    if solution := next((name for name in origins if name.lower().endswith((".sln", ".slnx"))), None):
        raise UsageError("a solution cannot be imported", remedy="name its .vcxproj files", file=solution)
    if origins != projects and len(origins) > 1:
        raise UsageError("--from takes one ShaderMake config, or .vcxproj files alone")
    if not origins and (words or args.property):
        raise UsageError(f"'{[*words, '--property'][0]}' needs --from FILE", remedy="-C names the folder")
    if projects:
        if stray := given.others + [f"--{name}" for name in GLOBAL if name in given and name != "platform"]:
            raise UsageError(f"'{stray[0]}' does not apply to a .vcxproj")
        if bare := next((setting for setting in args.property if "=" not in setting), None):
            raise UsageError(f"--property takes NAME=VALUE, not '{bare}'")
        properties = dict(setting.split("=", 1) for setting in args.property)
        return from_projects(files, list(dict.fromkeys(projects)), given["platform"], properties)
    if origins:
        draft = from_shadermake(Config(files, origins[0], given), files)
        draft.out = name_in(files, real_path("."), given["out"]) if given["out"] else None
        return draft
    sources = [name for name in files.glob("**/*.hlsl") if not name.startswith("build/")]
    return from_folder(files, sources) if sources else None


def _say_notes(draft: Draft, printer: Printer) -> None:
    for what, examples in draft.notes.items():
        printer.say(f"{printer.paint('note:', 'note')} {what}{':' if examples else ''}")
        if examples:
            listed = ", ".join(example.replace(" ", "\0") for example in examples)
            lines = textwrap.wrap(listed, 100, break_long_words=False, break_on_hyphens=False)
            printer.say("\n".join(f"  {line}" for line in lines).replace("\0", " "))


def _create(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("xb") as file:
        file.write(content)
