"""Partitions are valid, maximal, deterministic and as few as any order allows."""

import itertools
import random
from dataclasses import replace

import networkx as nx
import pytest

import npuviz as nv
from npuviz.compiler import ops
from npuviz.compiler.ir import Node
from tests.random_graphs import random_graph
from tests.shared import shared_model
from tests.single_operators import data, failed_rules, model, node

U55 = "ethos-u55-128"


def _tangle(seed):
    """Nine operators, wired at random. The U55 runs ADD, and not DIV."""
    draw, tensors, nodes = random.Random(seed), [data(), data()], []
    for _ in range(9):
        nodes.append(node(draw.choice((ops.Add, ops.Div))(), *draw.choices(tensors, k=2)))
        tensors.append(nodes[-1].output)
    return model(*nodes)


def _layout(support):
    return [(partition.device, partition.operators) for partition in support.partitions]


def _assert_valid(support):
    graph, rows = support.model.to_networkx(), support.operators
    order = [index for partition in support.partitions for index in partition.operators]
    assert sorted(order) == list(range(len(rows)))
    assert all(order.index(source) < order.index(reader) for source, reader in graph.edges())
    assert [partition.id for partition in support.partitions] == list(range(len(support.partitions)))
    for row in rows:
        partition = support.partitions[row.partition]
        assert row.index in partition.operators and row.placement == partition.device
        assert (row.placement == "cpu") == bool(row.reasons) == (row.root_cause is not None)
        assert row.supported or row.placement == "cpu"
        assert row.root_cause is None or rows[row.root_cause].root_cause == row.root_cause


@pytest.mark.parametrize("seed", range(40))
def test_no_order_has_fewer_hand_overs(seed):
    support = nv.check(_tangle(seed), U55)
    _assert_valid(support)
    devices = [operator.placement for operator in support.operators]

    def runs(order):
        starts = [device for device, _ in itertools.groupby(devices[index] for index in order)]
        return starts.count("npu"), len(starts)

    best = min(map(runs, nx.all_topological_sorts(nx.DiGraph(support.model.to_networkx()))))
    found = [partition.device for partition in support.partitions]
    assert (found.count("npu"), len(found)) == best


@pytest.mark.parametrize("seed", range(12))
def test_partitions_of_real_layers_are_valid_and_repeatable(seed):
    graph = random_graph(seed, 12)
    pins = random.Random(seed).sample(range(len(graph.nodes)), 2)
    copy = graph.substituted({tensor: replace(tensor) for tensor in graph.tensors.values()})
    for target in (U55, "ethos-u85-256", "ethos-n78", "rk1808", "rk3566", "neon"):
        support = nv.check(nv.Model(graph), target, cpu=pins)
        _assert_valid(support)
        assert support.to_dict() == nv.check(nv.Model(copy), target, cpu=pins[::-1]).to_dict()


def test_interleaved_branches_are_gathered():
    nodes = []
    for _ in range(3):
        first = node(ops.Relu(), data())
        middle = node(ops.Sqrt(), first.output)
        nodes += [first, middle, node(ops.Relu(), middle.output)]
    assert _layout(nv.check(model(*nodes), U55)) == [
        ("npu", (0, 3, 6)),
        ("cpu", (1, 4, 7)),
        ("npu", (2, 5, 8)),
    ]


def test_custom_operators_keep_their_order():
    first = node(ops.Relu(), data())
    early = Node(ops.Opaque("Log", custom=True), (first.output,), (data(),))
    late = Node(ops.Opaque("Log", custom=True), (data(),), (data(),))
    support = nv.check(model(first, early, late, node(ops.Relu(), late.output)), U55)
    assert _layout(support) == [("npu", (0,)), ("cpu", (1, 2)), ("npu", (3,))]


def test_a_target_without_an_npu_says_so():
    (operator,) = nv.check(model(node(ops.Relu(), data())), "cortex-m55").operators
    assert (operator.placement, failed_rules(operator)) == ("cpu", ["no-npu"])


def test_a_variable_lives_on_one_device():
    stateful = nv.load(shared_model("okay_nabu"))
    read = next(operator.index for operator in stateful.operators if operator.type == "READ_VARIABLE")
    rows = nv.check(stateful, "ethos-u85-256", cpu=read).operators
    followers = [row for row in rows if failed_rules(row) == ["shared-variable"]]
    assert sorted(row.type for row in followers) == ["ASSIGN_VARIABLE", "VAR_HANDLE"]
    assert {row.root_cause for row in followers} == {read}


@pytest.mark.parametrize(
    ("name", "warning"),
    [("person_detect_vela", "for ethos-u55-256"), ("mobilenet_v1_edgetpu", "for an Edge TPU")],
)
def test_compiled_code_stays_on_its_npu(name, warning):
    (operator,) = nv.check(shared_model(name), U55).operators
    assert operator.placement == "npu" and warning in operator.warnings[0]
    with pytest.raises(nv.NpuvizError, match="cannot move it"):
        nv.check(shared_model(name), U55, cpu=0)
