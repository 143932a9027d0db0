"""Solve the graph of targets with networkx, and keep the answer between builds.

Importing networkx takes as long as ten compiles. So a project with no edges does without it, and a project
whose edges have not changed reads the last answer.
"""

import hashlib
from collections.abc import Mapping
from contextlib import suppress

import msgspec
from msgspec import Struct

from dxbuild.files.journal import Journal
from dxbuild.project.model import Target

_HEADER = b"dxbuild solution 1\n"


class Solution(Struct, array_like=True):
    """What networkx found for one graph of targets."""

    graph: bytes = b""  # a digest of the graph that it solves
    order: list[str] = []  # each target comes after those that it needs
    with_deps: dict[str, list[str]] = {}  # a library that has deps, followed by all of them
    waiting_seconds: dict[str, float] = {}  # by target: how long the work after one of its steps takes


class Cycle(Exception):
    def __init__(self, names: list[str]) -> None:
        self.names = names


def solve(
    targets: Mapping[str, Target], needs: Mapping[str, list[str]], earlier: Solution | None
) -> Solution:
    """Return `earlier` if it is of the same graph. Raises Cycle."""
    if not any(needs.values()):
        return Solution(order=list(targets))
    # A linked library already holds its inputs, so only a library's deps are followed.
    deps = {name: needs[name] for name, target in targets.items() if target.kind == "library" and needs[name]}
    digest = hashlib.sha256(msgspec.msgpack.encode((needs, deps))).digest()
    if earlier and earlier.graph == digest:
        return earlier
    import networkx

    graph: networkx.DiGraph[str] = networkx.DiGraph(needs)
    try:
        order = list(networkx.topological_sort(graph.reverse(copy=False)))
    except networkx.NetworkXUnfeasible:
        raise Cycle([edge[0] for edge in networkx.find_cycle(graph)]) from None
    followed: networkx.DiGraph[str] = networkx.DiGraph(deps)
    return Solution(digest, order, {name: list(networkx.dfs_preorder_nodes(followed, name)) for name in deps})


def read_solution(path: str) -> Solution | None:
    return next(iter(Journal[Solution](path, _HEADER, Solution).load()), None)


def write_solution(path: str, solution: Solution) -> None:
    """Keep `solution`, if the project has edges. Failing to costs only time."""
    if solution.graph and solution != read_solution(path):
        with suppress(OSError):
            Journal[Solution](path, _HEADER, Solution).rewrite([solution])
