"""What the planner relies on in any cost model, and how Ethos-U's follows the hardware."""

import csv
from statistics import median

import numpy as np
import pytest
from hypothesis import given, strategies as st

import npuviz as nv
from npuviz.compiler.targets.cost import Access, StripeQuery
from tests.shared import shared_model, shared_path

NPUS = [
    "ethos-u55-32",
    "ethos-u55-256",
    "ethos-u65-512",
    "ethos-u85-128",
    "ethos-u85-2048",
    "ethos-n78",
    "rk3588",
]
LAYERS = {
    "convolution": lambda b, x: b.conv2d(x, 24, 3),
    "strided": lambda b, x: b.conv2d(x, 40, 1, stride=2),
    "depthwise": lambda b, x: b.depthwise_conv2d(x, 5),
    "pool": lambda b, x: b.max_pool(x, 3, stride=2, padding="same"),
    "add": lambda b, x: b.add(x, x),
    "table": lambda b, x: b.activation(x, "tanh"),
    "join": lambda b, x: b.concatenate([x, x]),
}


def price(target, shape, layer, home="sram", streamed_bytes=0):
    """The cost at every stripe height, and the layer's MACs."""
    builder, target = nv.GraphBuilder(), nv.target(target)
    layer(builder, builder.input((1, *shape)))
    node, access = builder.nodes[-1], Access(getattr(target.memory, home), bricked=False)
    _, rows, columns, channels = node.output.shape
    work, weighted = node.op.work(node), node.op.weight_ports
    inputs = tuple(None if port in weighted else access for port in range(len(node.inputs)))
    weights = target.memory.constants if streamed_bytes else None
    query = StripeQuery(
        node, work, np.arange(1, rows + 1), columns, channels, inputs, access, weights, streamed_bytes
    )
    return target.cost.stripe(query), work.macs * node.output.size


def cycles(*arguments, **options):
    return price(*arguments, **options)[0].cycles[-1]


@pytest.mark.parametrize("name", NPUS)
@given(st.tuples(*[st.integers(1, 70)] * 3), st.sampled_from(sorted(LAYERS)))
def test_prices_are_sane(name, shape, layer):
    target = nv.target(name, winograd=False) if name == "ethos-n78" else nv.target(name)
    cost, macs = price(target, shape, LAYERS[layer])
    assert cost.cycles[-1] >= macs / target.cost.macs_per_cycle
    for busy in cost.mac, cost.post, *cost.ports.values():
        assert (busy <= cost.cycles + 1e-6).all()
    assert cost.block.shape == (len(cost.cycles), 3) and (cost.block > 0).all()


def test_a_large_convolution_keeps_the_mac_array_busy():
    # On the U85, Vela takes the nine positions of this kernel in three steps of four.
    for name, most in ("ethos-u55-32", 1), ("ethos-u55-256", 1), ("ethos-u85-512", 9 / 12):
        cost, macs = price(name, (32, 32, 64), lambda b, x: b.conv2d(x, 64, 3))
        assert 0.9 * most < macs / cost.cycles[-1] / nv.target(name).cost.macs_per_cycle <= most


def test_channels_are_computed_in_whole_microblocks():
    mac = {
        n: price("ethos-u55-128", (16, 16, 32), lambda b, x, n=n: b.conv2d(x, n, 3))[0].mac[-1]
        for n in (1, 8, 9)
    }
    assert mac[1] == mac[8] == mac[9] / 2


def test_the_u85_takes_depthwise_channels_in_sixteens():
    half, whole = (price("ethos-u85-256", (16, 16, n), LAYERS["depthwise"])[0].mac[-1] for n in (8, 16))
    assert half == whole


def test_streamed_weights_bound_a_small_layer():
    flash_rate = nv.target("ethos-u55-128").memory.constants.read_bytes_per_cycle
    taken = cycles("ethos-u55-128", (1, 1, 256), lambda b, x: b.conv2d(x, 256), streamed_bytes=65536)
    assert taken == pytest.approx(65536 / flash_rate, rel=0.05)


def test_an_rgb_image_is_slow_to_read_from_dram():
    rgb, wider = (cycles("ethos-u65-256", (64, 64, n), lambda b, x: b.conv2d(x, 16), "arena") for n in (3, 8))
    assert rgb > 2 * wider


def test_a_constant_scalar_is_not_fetched():
    builder = nv.GraphBuilder()
    result = nv.compile(builder.build(builder.mul(builder.input((1, 1, 8, 8)), 0.5)), "ethos-u55-128")
    assert result.operators[0].bound == "post-processing"


@pytest.mark.parametrize(("name", "operator"), [("ethos-u85-256", "ARG_MAX"), ("ethos-u85-256", "SUM")])
def test_a_reduction_of_channels_pays_for_every_input(name, operator):
    builder = nv.GraphBuilder()
    model = builder.build(builder.apply(operator, builder.input((1, 32, 32, 64)), np.array([3], np.int32)))
    result = nv.compile(model, name)
    assert result.operators[0].placement == "npu"
    assert result.npu_cycles >= 32 * 32 * 64 / 32


SMALL_MODELS = ("mlperf_ad01", "mlperf_kws", "mlperf_resnet8", "mlperf_vww", "person_detect")


def recorded(table):
    with shared_path(f"reference/{table}.csv").open(newline="") as file:
        return [row for row in csv.DictReader(file) if row["model"] in SMALL_MODELS]


@pytest.mark.parametrize("name", ["ethos-u55-128", "ethos-u55-256", "ethos-u65-256", "ethos-u85-256"])
def test_cycles_are_near_velas(name):
    rows = [
        r for r in recorded("vela-networks") if (r["accelerator"], r["optimise"]) == (name, "Performance")
    ]
    errors = [abs(nv.compile(shared_model(r["model"]), name).npu_cycles / int(r["cycles"]) - 1) for r in rows]
    assert len(errors) == len(SMALL_MODELS) and median(errors) < 0.15 and max(errors) < 0.35


def test_cycles_are_near_the_ethos_n_librarys():
    errors = []
    for row in recorded("ethos-n78-networks"):
        target = nv.target(row["variant"], intermediate_compression=False)
        operators = nv.compile(shared_model(row["model"]), target).operators
        estimated = operators[int(row["first_index"]) : int(row["last_index"]) + 1]
        errors.append(abs(sum(each.npu_cycles for each in estimated) / int(row["total_cycles"]) - 1))
    assert median(errors) < 0.25
