import pytest

import npuviz as nv
from npuviz.compiler import ops
from tests.single_operators import data, failed_rules, layer, model, node

WEIGHING = ("ethos-n78", "rk1808", "rv1126")


def _between_cpu_operators(make, shape):
    before = node(ops.Sqrt(), data(shape))
    island = make(before.output)
    return model(before, island, node(ops.Sqrt(), island.output))


TINY = _between_cpu_operators(lambda x: node(ops.Relu(), x), (1, 2, 2, 8))


@pytest.mark.parametrize("target", WEIGHING)
def test_a_tiny_island_stays_on_the_cpu_and_says_why(target):
    support = nv.check(TINY, target)
    island = support.operators[1]
    assert (island.supported, island.placement, failed_rules(island)) == (True, "cpu", ["island"])
    assert island.root_cause == 0 and "operator 0 (SQRT)" in island.reasons[0].hint
    assert len(support.partitions) == 1


@pytest.mark.parametrize("target", WEIGHING)
def test_a_heavy_island_is_worth_handing_over(target):
    heavy = _between_cpu_operators(lambda x: layer(ops.Conv2D(), image=x, filters=64), (1, 56, 56, 64))
    assert nv.check(heavy, target).operators[1].placement == "npu"


@pytest.mark.parametrize("target", WEIGHING)
def test_a_tiny_model_is_no_island(target):
    assert nv.check(model(node(ops.Relu(), data((1, 8)))), target).operators[0].placement == "npu"


@pytest.mark.parametrize("target", WEIGHING)
def test_a_tiny_branch_joins_a_later_partition(target):
    tiny, first = node(ops.Relu(), data((1, 8))), node(ops.Sqrt(), data((1, 56, 56, 64)))
    heavy = layer(ops.Conv2D(), image=first.output, filters=64)
    partitions = nv.check(model(tiny, first, heavy), target).partitions
    assert [(each.device, each.operators) for each in partitions] == [("cpu", (1,)), ("npu", (0, 2))]


def test_ethos_u_keeps_every_island_as_vela_does():
    assert nv.check(TINY, "ethos-u55-128").operators[1].placement == "npu"
