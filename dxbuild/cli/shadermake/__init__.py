"""`dxbuild-shadermake`: ShaderMake's command line, on dxbuild's engine."""

import sys


def main(argv: "list[str] | None" = None) -> int:
    from dxbuild.cli.entry import enter

    arguments = sys.argv[1:] if argv is None else argv
    key = [f"\0{__name__}", *arguments]
    return enter(key, lambda: _run(arguments, key))


def _run(arguments: list[str], quick_key: list[str]) -> int:
    from dxbuild.cli.dispatch import dry_run
    from dxbuild.cli.shadermake.command import run

    return 0 if dry_run() else run(arguments, quick_key)
