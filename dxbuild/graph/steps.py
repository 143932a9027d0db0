"""The graph of steps, solved by networkx. A project with no edges never imports this module."""

from collections.abc import Iterable, Mapping

import networkx

_END = ""  # no step has this name


class StepGraph:
    """Which steps need which, by name. Steps with no edge are left out."""

    def __init__(self, needs: Iterable[tuple[str, str]]) -> None:
        self._needs: networkx.DiGraph[str] = networkx.DiGraph()
        self._needs.add_edges_from(needs)

    def needed_by(self, names: set[str]) -> set[str]:
        return _reached(self._needs, names)

    def users_of(self, names: set[str]) -> set[str]:
        return _reached(self._needs.reverse(copy=False), names)

    def chain_lengths(self, costs: Mapping[str, float]) -> dict[str, float]:
        """Return each step's critical path: its own cost, and that of the longest chain after it."""
        waiting: networkx.DiGraph[str] = networkx.DiGraph()
        waiting.add_edges_from((_END, name) for name in costs if name in self._needs)
        if not waiting:
            return dict(costs)
        waiting.add_edges_from(edge for edge in self._needs.edges(list(waiting)) if edge[1] in costs)
        # The longest path is the shortest when costs count as negative.
        shortest = networkx.single_source_bellman_ford_path_length(
            waiting, _END, lambda _, step, __: -costs[step]
        )
        return {name: -shortest[name] if name in shortest else cost for name, cost in costs.items()}


def _reached(graph: "networkx.DiGraph[str]", names: set[str]) -> set[str]:
    layers = networkx.bfs_layers(graph, [name for name in names if name in graph])
    return {name for layer in layers for name in layer}
