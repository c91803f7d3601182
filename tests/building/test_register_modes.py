"""A sample of `benchmarks.register_modes`: every mode that a built file uses is one that Vela writes."""

import pytest

from benchmarks.register_modes import accepted_cases, drawn_cases, our_modes, vela_modes
from npuviz.compiler import ops
from tests.shared import shared_model, shared_path

U55 = "ethos-u55-128"
# One in so many cases of each operator.
BUILT = {"add": 1, "sub": 1, "mul": 1, "softmax": 3, "resize_bilinear": 2, "conv_2d": 7, "arg_max": 3}
# Vela uses some modes for other operators than npuviz does.
ONLY_FOR_VELA = {
    "depthwise_conv_2d": 1,
    "fully_connected": 1,
    "resize_nearest_neighbor": 1,
    "tanh": 1,
    "max_pool_2d": 9,
}


def cases(strides):
    return [accepted_cases(shared_path(f"operators/{name}.tflite"), U55, n) for name, n in strides.items()]


@pytest.mark.xdist_group("register modes")
def test_every_register_mode_that_we_write_is_one_that_vela_writes():
    sources = [*cases(BUILT), drawn_cases(ops.MirrorPad, U55, 3), shared_model("mlperf_vww").read_bytes()]
    ours = set().union(*(our_modes(each, U55) for each in sources))
    velas = set().union(*(vela_modes(each, U55, ["Size"]) for each in (*sources, *cases(ONLY_FOR_VELA))))
    assert len(ours) > 100
    assert sorted(ours - velas) == []
