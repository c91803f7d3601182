import numpy as np
import pytest

from npuviz.compiler import ops
from npuviz.compiler.builder.constants import constant, covering, quantised_constant, quantised_filters
from npuviz.compiler.ir import Quantisation, Tensor


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
@pytest.mark.parametrize("stored_shape", [(), (4, 1, 1, 1), (1, 1, 1, 8)])
def test_repeated_weights_are_quantised_without_being_written_out(dtype, stored_shape):
    data = Tensor("x", (1, 8, 8, 8), dtype, covering(-1, 1, dtype))
    values = np.asarray(np.random.default_rng(0).normal(size=stored_shape), np.float32)
    repeated = np.broadcast_to(values, (4, 3, 3, 8))
    small, _ = quantised_filters(ops.Conv2D(), data, constant("w", repeated), None)
    full, _ = quantised_filters(ops.Conv2D(), data, constant("w", repeated.copy()), None)
    assert small.quantisation == full.quantisation
    np.testing.assert_array_equal(small.values, full.values)
    assert small.values.strides[1:3] == (0, 0)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dtype", ["int8", "int32", "int64"])
def test_a_huge_value_saturates_quietly(dtype):
    real = np.array([-1e30, 1e30], np.float32)
    stored = quantised_constant("bias", real, dtype, Quantisation.per_tensor(1e-20)).values
    assert stored.tolist() == pytest.approx([np.iinfo(dtype).min, np.iinfo(dtype).max])
