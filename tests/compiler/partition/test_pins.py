import numpy as np
import pytest

import npuviz as nv
from npuviz.compiler import ops
from tests.single_operators import data, failed_rules, layer, model, node

MODEL = model(layer(ops.Conv2D()), node(ops.Relu(), data()), layer(ops.Conv2D()), node(ops.Tanh(), data()))


def _check(cpu):
    return nv.check(MODEL, "ethos-u55-128", cpu=cpu)


@pytest.mark.parametrize(
    ("cpu", "pinned"),
    [
        ((), []),
        (None, []),
        ("", []),
        (0, [0]),
        (np.array([3, 1]), [1, 3]),
        ("CONV_2D", [0, 2]),
        (" conv2d\r\n", [0, 2]),
        ([1, "Tanh"], [1, 3]),
        ("\ufeff1, tanh,", [1, 3]),
        ("#0 #3", [0, 3]),
        ("#1-3", [1, 2, 3]),
    ],
)
def test_pins_as_people_type_them(cpu, pinned):
    on_cpu = [operator for operator in _check(cpu).operators if operator.placement == "cpu"]
    assert [operator.index for operator in on_cpu] == pinned
    assert all(operator.supported and failed_rules(operator) == ["pinned"] for operator in on_cpu)


def test_a_real_type_that_the_model_lacks_is_only_noted():
    assert "cpu= names SOFTMAX, which this model does not have." in _check("softmax").notes


@pytest.mark.parametrize(
    ("cpu", "message"),
    [
        (4, "operators 0 to 3"),
        (-1, "operators 0 to 3"),
        ("2-999999999999999999", "operators 0 to 3"),
        ("CONV_2", "CONV_2D"),
        (1.5, "indices and types"),
        (True, "indices and types"),
    ],
)
def test_a_bad_pin_is_refused(cpu, message):
    with pytest.raises(nv.NpuvizError, match=message):
        _check(cpu)
