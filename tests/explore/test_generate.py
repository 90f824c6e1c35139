"""Generated graphs, without a build."""

from collections import Counter
from itertools import islice

import pytest

from sweep.explore import smaller
from sweep.explore.builder import GraphBuilder
from sweep.explore.generate import Generator, operators_in_graphs
from sweep.explore.generated import batch_of
from sweep.explore.layers import LAYERS
from sweep.model.graph import Input
from sweep.operators.record import Invalid
from sweep.spec.source import PointSource
from sweep.spec.write import as_yaml
from tests.analysis.planting import specs_of


def draw(seed, count, wanted=()):
    generator = Generator(seed, set(operators_in_graphs()), wanted)
    return [generator.graph() for _ in range(count)]


@pytest.fixture(scope="module")
def graphs():
    return draw(0, 300)


def test_the_same_seed_gives_the_same_graphs(graphs):
    bodies = [graph.body() for graph in graphs[:40]]
    assert [graph.body() for graph in draw(0, 40)] == bodies
    assert [graph.body() for graph in draw(1, 40)] != bodies


@pytest.mark.slow
def test_a_graph_written_as_a_file_loads_as_the_same_cases(graphs):
    for graph in graphs[:60]:
        ways = {key: list(map(str, words)) for key, words in graph.ways._asdict().items()}
        (loaded,) = specs_of(as_yaml([{"name": "one", **graph.body(), **ways}]))
        assert loaded.point(0).cases == graph.spec("one").point(0).cases


def test_a_batch_of_graphs_is_stored_whole(graphs):
    alike = [graph for graph in graphs if graph.ways == graphs[0].ways]
    stored = PointSource.from_json(batch_of("many", alike).to_json())
    assert [stored.point(index).subject.label for index in stored.indices()] == [g.subject.label for g in alike]


def test_graphs_reach_where_graphs_break(graphs):
    def has(test):
        return sum(bool(test(graph)) for graph in graphs) >= 3

    def readers(graph):
        return Counter(edge for node in graph.subject.nodes for edge in node.inputs)

    assert has(lambda graph: max(readers(graph).values()) >= 5)
    assert has(lambda graph: any(len(set(node.inputs)) < len(node.inputs) for node in graph.subject.nodes))
    assert has(lambda graph: any(index is not None for _, index in graph.subject.outputs))
    assert has(lambda graph: any(item.view for item in graph.subject.inputs))
    assert has(lambda graph: len({*graph.requests.values()}) == 3)
    assert has(lambda graph: graph.calls > 1)
    assert has(lambda graph: graph.subject.label.startswith("np."))


@pytest.mark.parametrize("op", ["Pooling", "RNN", "log", "linalg_potrf", "np.sum", "argmax"])
def test_every_graph_has_the_operator_that_is_wanted(op):
    assert all(op in graph.subject.label.split(",") for graph in draw(0, 15, [op]))


@pytest.mark.slow
def test_the_graphs_around_every_operator_are_valid_specs():
    """`_contrib_box_encode` is one whose shipped use leaves out the shape of its first input."""
    graphs = draw(0, 12, ["_contrib_box_encode"])
    graphs += [graph for op in operators_in_graphs() for graph in draw(0, 2, [op]) if graph]
    assert len(graphs) > 2 * len(LAYERS)
    for graph in graphs:
        assert graph.spec("one").point(0).subject.label == graph.subject.label


def test_a_node_that_does_not_fit_is_refused():
    builder = GraphBuilder()
    small = builder.input(Input("", (1, 3, 2, 2)))
    with pytest.raises(Invalid):
        builder.add("Convolution", [small], {"kernel": (3, 3), "num_filter": 4})
    with pytest.raises(Invalid):
        builder.add("elemwise_add", [small, builder.input(Input("", (1, 3, 2, 1)))], {})
    assert not builder.nodes


def test_a_smaller_graph_is_refused_or_is_a_spec(graphs):
    valid = 0
    for graph in graphs[:25]:
        for steps in (smaller.lone_nodes, smaller.fewer_nodes, smaller.plainer_settings, smaller.smaller_sizes):
            for other in islice(steps(graph), 8):
                try:
                    GraphBuilder.of(other.subject)
                except Invalid:
                    continue
                valid += len(other.spec("one").point(0).cases) > 0
    assert valid > 200
