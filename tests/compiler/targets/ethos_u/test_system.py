import numpy as np
import pytest

import npuviz as nv


@pytest.fixture(scope="module")
def model():
    b = nv.GraphBuilder()
    x = b.conv2d(b.input((1, 24, 24, 8)), 32, 3, activation="relu")
    return b.build(b.conv2d(b.depthwise_conv2d(x), 96, 3, stride=4, padding="valid"))


@pytest.mark.parametrize(
    ("name", "system", "mode", "host"),
    [
        ("ethos-u55-64", "Ethos_U55_High_End_Embedded", "Shared_Sram", "cortex-m55"),
        ("ethos-u65-512", "Ethos_U65_High_End", "Dedicated_Sram_384KB", "neon"),
        ("ethos-u85-512", "Ethos_U85_SYS_Flash_High", "Shared_Sram", "cortex-m55"),
    ],
)
def test_defaults(name, system, mode, host):
    assert nv.target(name).parameters == {"system_config": system, "memory_mode": mode, "host": host}


@pytest.mark.parametrize(
    ("name", "mode", "memories", "budget"),
    [
        ("ethos-u55-128", "Sram_Only", {"sram", "flash"}, None),
        ("ethos-u55-128", "Shared_Sram", {"sram", "flash"}, None),
        ("ethos-u65-256", "Sram_Only", {"sram", "flash"}, None),
        ("ethos-u65-256", "Shared_Sram", {"sram", "dram"}, None),
        ("ethos-u65-256", "Dedicated_Sram", {"sram", "dram"}, None),
        ("ethos-u65-256", "Dedicated_Sram_512KB", {"sram", "dram"}, 512 * 1024),
        ("ethos-u85-256", "Sram_Only", {"sram", "flash"}, None),
        ("ethos-u85-256", "Shared_Sram", {"sram", "flash"}, None),
        ("ethos-u85-256", "Dedicated_Sram_256KB", {"sram", "dram"}, 256 * 1024),
    ],
)
def test_every_memory_mode_runs(model, name, mode, memories, budget):
    result = nv.compile(model, nv.target(name, memory_mode=mode))
    assert ({buffer.memory for buffer in result.buffers}, result.budget_bytes) == (memories, budget)
    homes = {buffer.memory for buffer in result.buffers if model.graph.inputs[0].name in buffer.tensors}
    assert homes == {"dram" if mode.startswith("Dedicated") else "sram"}
    expected = nv.compile(model, "neon").simulate().outputs[0]
    for point in result.at_point(0), result.at_point(-1):
        np.testing.assert_array_equal(point.simulate(check=True).outputs[0], expected)


def test_weights_in_sram_are_faster_and_noted(model):
    only, shared = (
        nv.compile(model, nv.target("ethos-u55-128", memory_mode=mode))
        for mode in ("Sram_Only", "Shared_Sram")
    )
    assert only.npu_cycles < shared.npu_cycles
    assert ["weights in SRAM" in " ".join(result.notes) for result in (only, shared)] == [True, False]


def test_spilling_trades_sram_for_cycles(model):
    dedicated = nv.compile(model, "ethos-u65-256").frontier
    shared = nv.compile(model, nv.target("ethos-u65-256", memory_mode="Shared_Sram")).frontier
    assert dedicated[0].sram_bytes < shared[0].sram_bytes
    assert dedicated[0].npu_cycles > shared[-1].npu_cycles


def test_tensors_cannot_spill_to_flash():
    with pytest.raises(nv.NpuvizError, match="has flash there"):
        nv.target("ethos-u55-128", memory_mode="Dedicated_Sram")
