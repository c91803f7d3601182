"""Schedules, run in checked memories, against LiteRT's reference kernels."""

import numpy as np
import pytest

import npuviz as nv
from benchmarks.exactness import differences
from tests.litert import random_inputs, reference_runs, reference_tensors
from tests.shared import shared_files, shared_model

OTHER_FAMILIES = ["ethos-u65-256", "ethos-u85-256", "ethos-n78", "rk3588"]


def schedules(model):
    result = nv.compile(model, "ethos-u55-128")
    last = len(result.frontier) - 1
    yield from (result.at_point(point) for point in {0, last // 2, last})
    yield from (nv.compile(model, target) for target in OTHER_FAMILIES)


def assert_equal(result, run, reference):
    assert differences(result, run, reference) == []
    return [name for name in run.tensors if name in reference]


@pytest.mark.parametrize("path", shared_files("models/*.tflite"))
def test_every_materialised_tensor_equals_litert(path):
    model = nv.load(path)
    if model.precompiled:
        with pytest.raises(nv.NpuvizError, match=r"is (already )?compiled"):
            nv.compile(model, "ethos-u55-128").simulate()
        return
    inputs = random_inputs(model.graph)
    reference = reference_tensors(path.read_bytes(), inputs)
    for result in schedules(model):
        run = result.simulate(inputs, keep=True, check=True, stop_at_custom=True, progress=False)
        compared = assert_equal(result, run, reference)
        fused_away = reference.keys() - result.passes[-1].after.tensors.keys()
        assert reference.keys() - fused_away == set(compared)
        for tensor, values in zip(model.outputs, run.outputs, strict=True):
            assert values is None or np.array_equal(values, run.tensors[tensor.name], equal_nan=True)
        assert run.npu_cycles == pytest.approx(result.npu_cycles, rel=0.05)


def test_mobilenet_v2_fits_400_kib_by_cascading():
    path = shared_model("mobilenet_v2_224_int8")
    result = nv.compile(path, "ethos-u55-128", sram="400KiB")
    assert result.fits and result.unstriped.sram_bytes > 1_400_000
    assert any(len(cascade.operators) > 1 for cascade in result.cascades)
    run = result.simulate(keep=True, progress=False)
    assert len(assert_equal(result, run, reference_tensors(path.read_bytes(), run.inputs))) > 60


@pytest.mark.parametrize("target", ["ethos-u55-128", "ethos-u85-256"])
@pytest.mark.parametrize("name", ["okay_nabu", "mnist_lstm"])
def test_state_is_kept_between_runs_until_a_reset(name, target):
    path = shared_model(name)
    model = nv.load(path)
    runs = [random_inputs(model.graph, seed) for seed in range(3)]
    references = reference_runs(path.read_bytes(), runs)
    result = nv.compile(model, target)
    simulator = result.simulator()
    for inputs, reference in zip(runs, references, strict=True):
        assert assert_equal(result, simulator.run(inputs, keep=True, check=True), reference)
    simulator.reset()
    assert assert_equal(result, simulator.run(runs[0], keep=True), references[0])
