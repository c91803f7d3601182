"""Operators that fall back only because of another are grouped under it."""

import pytest

import npuviz as nv
from npuviz.compiler import ops
from tests.shared import shared_model
from tests.single_operators import constant, data, failed_rules, layer, model, node

U55 = "ethos-u55-128"
CONVOLUTION = ops.Conv2D()


def _chain(*operators, dtype="int8"):
    nodes, last = [], data(dtype=dtype)
    for op in operators:
        nodes.append(layer(op, image=last) if op is CONVOLUTION else node(op, last, scale=0.5))
        last = nodes[-1].output
    return nv.check(model(*nodes), U55)


def _roots(support):
    return [operator.root_cause for operator in support.operators]


@pytest.mark.parametrize(
    ("middle", "roots"),
    [
        ([ops.Sqrt()], [2, 2, 2]),
        ([ops.Exp()], [2, 2, 2]),
        ([ops.Exp(), ops.Sqrt()], [3, 3, 3, 3]),
        ([ops.Sqrt(), ops.Sin()], [2, 2, 3, 3]),
        ([ops.Sqrt(), ops.Quantize(), ops.Dequantize(), ops.Exp()], [2, 2, 2, 5, 5, 5]),
    ],
    ids=["lacking type", "left in float", "the lacking type first", "two causes", "two stretches"],
)
def test_conversions_are_grouped_under_the_float_operator(middle, roots):
    support = _chain(CONVOLUTION, ops.Dequantize(), *middle, ops.Quantize(), CONVOLUTION)
    assert _roots(support) == [None, *roots, None]
    assert support.notes == ()


def test_a_follower_keeps_its_reason_and_points_only_to_the_root():
    follower = _chain(ops.Dequantize(), ops.Sqrt(), ops.Quantize()).operators[2]
    assert failed_rules(follower) == ["activation-type", "float-neighbour"]
    assert all("operator 1 (SQRT)" in reason.hint for reason in follower.reasons)


def test_a_float_tail_is_blamed_on_its_arithmetic_and_can_be_cut_off():
    support = _chain(CONVOLUTION, ops.Dequantize(), ops.Squeeze(), ops.Exp())
    assert _roots(support) == [None, 3, 3, 3]
    assert "cut it off" in support.operators[3].reasons[0].hint


def test_what_quantising_folds_away_is_no_cause_in_a_float_model():
    first = layer(CONVOLUTION, image=data(dtype="float32"))
    by_constant = node(ops.Div(), first.output, constant((1,), "float32"))
    by_data = node(ops.Div(), by_constant.output, first.output)
    assert _roots(nv.check(model(first, by_constant, by_data), U55)) == [0, 0, 2]


def test_a_cast_is_the_cause_of_the_conversion_beside_it():
    assert _roots(_chain(ops.Cast("float32"), ops.Quantize(), CONVOLUTION, dtype="uint8")) == [0, 0, None]
    assert _roots(_chain(CONVOLUTION, ops.Dequantize(), ops.Cast("int32"))) == [None, 2, 2]


def test_float_inputs_and_outputs_are_causes_of_their_own():
    support = _chain(ops.Quantize(), CONVOLUTION, ops.Dequantize(), dtype="float32")
    assert (_roots(support), support.notes) == ([0, None, 2], ())


def test_a_float_model_has_one_cause_beside_what_quantising_would_not_fix():
    support = _chain(ops.Relu(), CONVOLUTION, ops.Sin(), CONVOLUTION, dtype="float32")
    assert _roots(support) == [1, 1, 2, 1]
    assert support.notes[0].startswith("The model is float")


def test_a_float_layer_in_a_quantised_model_is_not_blamed_for_distant_work():
    support = _chain(ops.Dequantize(), CONVOLUTION, ops.Quantize(), CONVOLUTION, ops.Dequantize())
    assert _roots(support) == [1, 1, 1, None, 4]
    assert "1 of 2 layers are float" in support.notes[0]


@pytest.mark.parametrize(
    ("name", "state"), [("mlperf_resnet8_float", "float"), ("mlperf_kws_hybrid", "hybrid")]
)
def test_the_commonest_first_mistake_is_one_cause_with_a_note(name, state):
    support = nv.check(shared_model(name), U55)
    assert set(_roots(support)) == {0}
    assert any(note.startswith(f"The model is {state}") for note in support.notes)
