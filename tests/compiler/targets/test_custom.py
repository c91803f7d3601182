import numpy as np
import pytest

import npuviz as nv

RULES = nv.RuleSet(
    ["CONV_2D", "DEPTHWISE_CONV_2D", "ADD", "MAX_POOL_2D", "FULLY_CONNECTED"],
    [
        nv.Rule(
            "pool window", lambda n: n.op.window, nv.Between(1, 3), "Chain pools.", operators="MAX_POOL_2D"
        )
    ],
)


def npu(name="toy", **changes):
    return nv.describe_npu(name, **{"rules": RULES, "macs_per_cycle": 64, "clock_mhz": 200, **changes})


@pytest.fixture(scope="module")
def model():
    b = nv.GraphBuilder()
    x = b.conv2d(b.input((1, 32, 32, 3)), 24, 3, activation="relu")
    x = b.max_pool(b.add(x, b.depthwise_conv2d(x)))
    return b.build(b.dense(b.reshape(b.max_pool(x, 4), (1, -1)), 10))


@pytest.mark.parametrize("external", ["flash", "dram"])
def test_it_compiles_and_simulates_at_both_ends_of_the_frontier(model, external):
    result = nv.compile(model, npu(external=external, sram="64KiB", channel_multiple=8))
    assert [operator.placement for operator in result.operators] == [*["npu"] * 4, "cpu", "cpu", "npu"]
    assert result.operators[4].reasons[0].hint == "Chain pools."
    assert (result.budget_bytes, result.dram_bytes > 0) == (65536, external == "dram")
    expected = nv.compile(model, "neon").simulate().outputs[0]
    for point in result.at_point(0), result.at_point(-1):
        run = point.simulate(check=True)
        np.testing.assert_array_equal(run.outputs[0], expected)


def test_it_works_in_every_view(model, tmp_path):
    result = nv.compile(model, npu("my-own-npu"), optimise="size")
    assert "my-own-npu" in str(result)
    for view in "graph", "memory", "timeline", "stripes", "tradeoff":
        assert result.plot(view).axes
    result.save_html(tmp_path / "page.html")
    assert "my-own-npu" in (tmp_path / "page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "slower",
    [
        {"macs_per_cycle": 16},
        {"clock_mhz": 100},
        {"sram_bytes_per_cycle": 0.25},
        {"external_bytes_per_cycle": 0.1},
        {"channel_multiple": 16},
    ],
    ids=lambda change: next(iter(change)),
)
def test_each_figure_counts(model, slower):
    assert nv.compile(model, npu(**slower)).latency_seconds > nv.compile(model, npu()).latency_seconds


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"name": " "}, "needs a name"),
        ({"rules": ["CONV_2D"]}, "must be a RuleSet"),
        ({"macs_per_cycle": 0}, "macs_per_cycle must be"),
        ({"clock_mhz": "fast"}, "clock_mhz must be"),
        ({"external": "tape"}, "external memory"),
        ({"sram": "lots"}, "lots"),
        ({"cost": 3}, "cost must"),
        ({"lower": "none"}, "lower must"),
    ],
)
def test_refusals(changes, message):
    with pytest.raises(nv.NpuvizError, match=message):
        npu(**changes)
