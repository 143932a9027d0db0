from concurrent.futures import Future

from hypothesis import given
from hypothesis import strategies as st

from dxbuild.engine.schedule import run_steps
from dxbuild.graph.plan import Need, Step
from dxbuild.graph.steps import StepGraph


def order_of(needs, costs, window=1):
    steps, events = [], []
    for number, earlier in enumerate(needs):
        steps.append(
            Step(str(number), None, {}, "dxil", tuple(Need("library", steps[index]) for index in earlier))
        )

    def work(step, urgency):
        events.append(("start", int(step.name)))
        future = Future()
        future.set_result(step.name)
        assert (yield future) == step.name
        events.append(("end", int(step.name)))

    graph = StepGraph((step.name, need.step.name) for step in steps for need in step.needs)
    lengths = graph.chain_lengths({step.name: costs[int(step.name)] for step in steps})
    run_steps(steps, work, lengths, window, lambda: None)
    return events


def test_the_longest_chain_starts_first():
    events = order_of([[], [], [], [1]], [3, 1, 2, 5])
    assert [number for kind, number in events if kind == "start"] == [1, 3, 0, 2]


@given(st.lists(st.tuples(st.sets(st.integers(0, 9)), st.floats(0, 9)), max_size=10), st.integers(1, 4))
def test_each_step_runs_once_after_its_needs(graph, window):
    needs = [[index for index in earlier if index < number] for number, (earlier, _) in enumerate(graph)]
    events = order_of(needs, [cost for _, cost in graph], window)
    assert sorted(events) == [(kind, number) for kind in ("end", "start") for number in range(len(graph))]
    for number, earlier in enumerate(needs):
        assert all(events.index(("end", index)) < events.index(("start", number)) for index in earlier)
