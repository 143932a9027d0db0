"""The command line: arguments, and all printing."""

import sys


def main(argv: "list[str] | None" = None) -> int:
    from dxbuild.cli import quick

    arguments = sys.argv[1:] if argv is None else argv
    if quick.replay(arguments):
        return 0
    from dxbuild.cli.dispatch import dispatch

    return dispatch(arguments)
