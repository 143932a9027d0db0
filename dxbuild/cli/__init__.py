"""The command line: arguments, and all printing."""

import sys


def main(argv: "list[str] | None" = None) -> int:
    from dxbuild.cli import quick

    arguments = sys.argv[1:] if argv is None else argv
    if quick.replay(arguments):
        return 0
    import gc

    from dxbuild.cli.dispatch import dispatch

    if argv is not None:
        return dispatch(arguments)
    # The process is ours, and nearly all that it makes stays in use until it ends.
    gc.set_threshold(200_000)
    status = dispatch(arguments)
    gc.freeze()
    return status
