"""The frontier before allocation, against plain enumerations."""

import random
from dataclasses import replace

import pytest

import npuviz as nv
from npuviz.compiler.cascade.cost import CostTables
from npuviz.compiler.cascade.frontier import make_budget_tables
from npuviz.compiler.cascade.plan import plan_builder
from npuviz.compiler.cascade.search import band_cuts, weight_cuts
from npuviz.compiler.cascade.stripes import UNCUT, Striping, make_banding, useful_heights
from npuviz.compiler.targets.target import SearchSpace
from tests import plain_planner

TARGET = nv.target("ethos-u55-128")


def chain_or_diamond(seed):
    draw = random.Random(seed)
    b = nv.GraphBuilder(seed=seed)

    def layer(x, stride, channels):
        kind = draw.choice(["conv", "conv", "depthwise", "pool"]) if channels == x.shape[-1] else "conv"
        if kind == "conv":
            return b.conv2d(x, channels, draw.choice([1, 3]), stride=stride)
        return (
            b.depthwise_conv2d(x, stride=stride)
            if kind == "depthwise"
            else b.max_pool(x, 2, stride=stride, padding="same")
        )

    def chain(x, length):
        for _ in range(length):
            stride = 2 if x.shape[1] > 12 and draw.random() < 0.3 else 1
            x = layer(x, stride, draw.choice([x.shape[-1], 8, 24, 40]))
        return x

    x = b.input((1, draw.randint(16, 26), draw.randint(4, 12), draw.choice([3, 8, 16])))
    if seed % 2:
        return b.build(chain(x, draw.randint(2, 6)))
    x = chain(x, draw.randint(0, 1))
    left = layer(layer(x, 1, 32), 1, x.shape[-1])
    right = draw.choice([lambda: x, lambda: layer(x, 1, x.shape[-1])])()
    return b.build(chain(b.add(left, right), draw.randint(0, 1)))


def searched(sequence, target):
    ((table, homes),) = make_budget_tables([sequence], CostTables(target)).items()
    return [(size, cycles) for size, cycles, _ in table.points()], homes


@pytest.mark.parametrize("seed", range(24))
def test_row_stripes_equal_an_independent_planner(seed):
    target = replace(TARGET, search=SearchSpace(splits=frozenset({"", "H"})))
    result = nv.compile(chain_or_diamond(seed), target, skip_passes="in_place")
    sequence = result.execution.schedule.sequence
    weights = [part.weights.size if part.weights else 0 for part in sequence.parts]
    plain = plain_planner.PlainPlanner(
        [p.node for p in sequence.parts], weights, result.execution.compiled.graph, target
    )
    assert searched(sequence, target)[0] == plain_planner.frontier(len(weights), plain.choices)


@pytest.mark.parametrize("seed", range(100, 112))
def test_the_whole_search_space_equals_its_enumeration(seed):
    result = nv.compile(chain_or_diamond(seed), TARGET)
    sequence, costs = result.execution.schedule.sequence, CostTables(TARGET)
    points, homes = searched(sequence, TARGET)

    def choices(run):
        striping, sink = Striping(sequence, run, useful_heights(sequence, run)), sequence.parts[run[-1]]
        cuts = weight_cuts(sink) if len(run) == 1 else band_cuts(sink, TARGET.memory.weights.channel_group)
        bandings = filter(None, [UNCUT, *(make_banding(striping, run[0], cut) for cut in cuts)])
        options = (
            option for b in bandings for option in plan_builder(striping, run[0], b, homes, costs).options()
        )
        return plain_planner.pareto(option[:2] for option in options)

    assert points == plain_planner.frontier(len(sequence.parts), choices)
    assert result.frontier[0].sram_bytes >= points[0][0]
    assert result.frontier[-1].npu_cycles <= points[-1][1]
