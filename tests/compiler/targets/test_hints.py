"""A hint suits the operator that it is given for."""

import pytest

import npuviz as nv
from npuviz.compiler import ops
from npuviz.compiler.targets.common_rules import QUANTISE
from tests.shared import shared_model
from tests.single_operators import data, judged, layer, node

INDICES = data((1, 8), "int32")


@pytest.mark.parametrize("target", ["ethos-u55-128", "ethos-n78", "rk1808"])
@pytest.mark.parametrize(
    ("operator", "advice"),
    [
        (layer(ops.Conv2D(), image=data(dtype="float32")), "full-integer quantisation"),
        (node(ops.Quantize(), data(dtype="float32"), scale=0.5), "integer inputs"),
        (node(ops.Dequantize(), data()), "integer outputs"),
        (node(ops.Concatenation(1), INDICES, INDICES), "plain integers such as indices"),
        (node(ops.Relu(), data(scale=None)), "a scale and a zero point"),
    ],
    ids=["float layer", "float input", "float output", "indices", "no scale"],
)
def test_the_hint_follows_from_what_is_refused(target, operator, advice):
    assert advice in judged(target, operator).reasons[0].hint


def test_16_bit_data_is_told_to_narrow():
    assert "not to 16 bits" in judged("ethos-n78", node(ops.Relu(), data(dtype="int16"))).reasons[0].hint


@pytest.mark.parametrize(
    "name", ["movenet_lightning", "audio_preprocessor", "mcunet_vww", "seanet_conv_int16"]
)
def test_a_quantised_model_is_never_told_to_quantise(name):
    model = nv.load(shared_model(name))
    supports = [
        nv.check(model, target) for target in ("ethos-u55-128", "ethos-u85-256", "ethos-n78", "rk3588")
    ]
    hints = {reason.hint for support in supports for row in support.operators for reason in row.reasons}
    assert hints
    assert [hint for hint in hints if QUANTISE in hint] == []
