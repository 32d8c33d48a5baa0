"""Running order, loops and dominators, on random graphs, against their definitions."""

import random

import pytest

from redwarp.ir.graph import Graph, reach


@pytest.fixture(params=range(0, 400, 50))
def graphs(request):
    def random_graph(seed):
        choose = random.Random(seed)
        nodes = range(1, choose.randint(2, 13))
        edges = {0: [1]} | {node: choose.choices(nodes, k=choose.choice((0, 1, 2, 2, 3))) for node in nodes}
        return Graph(0, edges.get), edges

    return map(random_graph, range(request.param, request.param + 50))


def test_order_and_loops(graphs):
    for graph, edges in graphs:
        assert set(graph.nodes) == reach([0], edges.get)
        for node in graph.nodes:
            assert (node in reach(edges[node], edges.get)) == any(
                node in loop for loop in graph.loops.values()
            )
            for successor in edges[node]:
                assert not graph.is_back_edge(node, successor) or node in graph.loops[successor]
        for header, loop in graph.loops.items():
            assert set(graph.nodes[graph.order[header] :][: len(loop)]) == loop
            entries = {node for node in loop if not loop.issuperset(graph.predecessors[node])}
            assert (header in graph.irreducible) == (entries != {header})


def test_dominators_and_their_frontiers(graphs):
    for graph, edges in graphs:
        for node in graph.nodes:
            dominated = set(graph.nodes) - reach([0], (edges | {node: []}).get) | {node}
            assert {other for other in graph.nodes if graph.dominates(node, other)} == dominated
            assert min(dominated, key=graph.order.get) == node
            beyond = {successor for other in dominated for successor in edges[other]}
            assert set(graph.frontiers[node]) == beyond - (dominated - {node})
