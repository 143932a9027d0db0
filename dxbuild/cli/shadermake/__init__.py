"""`dxbuild-shadermake`: ShaderMake's command line, on dxbuild's engine."""

import sys


def main(argv: "list[str] | None" = None) -> int:
    from dxbuild.cli import quick

    arguments = sys.argv[1:] if argv is None else argv
    key = [f"\0{__name__}", *arguments]
    if quick.replay(key):
        return 0
    from dxbuild.cli.dispatch import guarded
    from dxbuild.cli.shadermake.command import run

    return guarded(lambda: run(arguments, key))
