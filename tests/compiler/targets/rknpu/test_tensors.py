import numpy as np
import pytest

import npuviz as nv
from npuviz.compiler.builder.constants import real_values
from npuviz.compiler.ir import Layout, Quantisation, Role, Tensor
from npuviz.compiler.targets.rknpu.asymmetric import as_asymmetric


def convolution(dtype):
    b = nv.GraphBuilder(dtype=dtype)
    return b.build(b.conv2d(b.input((1, 48, 40, 16)), 32, (3, 1)))


@pytest.mark.parametrize("zero_point", [0, -128, 127])
def test_int8_becomes_uint8_with_the_same_real_values(zero_point):
    values = np.arange(-128, 128, dtype=np.int8)
    quantisation = Quantisation.per_tensor(0.5, zero_point)
    signed = Tensor("w", (256,), "int8", quantisation=quantisation, role=Role.CONSTANT, data=values)
    unsigned = as_asymmetric(signed)
    assert (unsigned.dtype, unsigned.quantisation.zero_point) == ("uint8", zero_point + 128)
    np.testing.assert_array_equal(real_values(unsigned), real_values(signed))


def test_a_bias_stays_symmetric():
    bias = Tensor("b", (4,), "int32", quantisation=Quantisation.per_tensor(0.5))
    assert as_asymmetric(bias) is bias


def test_the_driver_is_given_channels_first():
    (network,) = nv.compile(convolution("int8"), "rk3588").networks
    data, weights, bias = network.nodes[0].inputs
    native = network.native_tensors
    assert (native[data.name].shape, native[data.name].layout) == ((1, 16, 48, 40), Layout.NCHW)
    assert (native[weights.name].shape, native[weights.name].dtype) == ((32, 16, 3, 1), "int8")
    assert native[weights.name].values[5, 7, 2, 0] == weights.values[5, 2, 0, 7]
    assert native[bias.name] is bias


def test_the_first_generation_is_given_uint8():
    b = nv.GraphBuilder()
    x = b.input((1, 64, 64, 16))
    (network,) = nv.compile(b.build(b.add(x, x)), "rk1808").networks
    assert {tensor.dtype for tensor in network.native_tensors.values()} == {"uint8"}


def test_synthetic_weights_are_per_tensor_only_on_the_first_generation():
    for chip, per_channel in ("rv1126", False), ("rk3566", True):
        result = nv.compile(convolution("float32"), chip, quantise="int8")
        (node,) = [node for network in result.networks for node in network.nodes if node.type == "CONV_2D"]
        assert (node.device, node.input(1).quantisation.per_channel) == ("npu", per_channel)


def test_more_cores_are_faster():
    one, three = (nv.compile(convolution("int8"), nv.target("rk3588", cores=cores)) for cores in (1, 3))
    assert three.npu_cycles < one.npu_cycles
    assert "order-of-magnitude" in " ".join(one.notes)
