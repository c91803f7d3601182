import pytest

import npuviz as nv
from npuviz.compiler import ops
from npuviz.compiler.ir import Node
from tests.shared import shared_model
from tests.single_operators import data, layer, model, node

U55 = "ethos-u55-128"
MODEL = model(layer(ops.DepthwiseConv2D()), *(node(ops.Sqrt(), data(dtype="float32")) for _ in range(2)))


@pytest.mark.parametrize(
    ("target", "cpu", "entries"),
    [
        (U55, (), ("AddEthosU()", "AddSqrt()")),
        (U55, 0, ("AddDepthwiseConv2D()", "AddSqrt()")),
        ("cortex-m55", (), ("AddDepthwiseConv2D()", "AddSqrt()")),
    ],
)
def test_each_cpu_type_once_and_the_npu_if_it_is_used(target, cpu, entries):
    assert nv.check(MODEL, target, cpu=cpu).resolver_entries == entries


@pytest.mark.parametrize(
    ("op", "entry"),
    [
        (ops.Opaque("TFLite_Detection_PostProcess", custom=True), "AddDetectionPostprocess()"),
        (ops.Opaque("SignalRfft", custom=True), "AddRfft()"),
        (ops.Opaque('say "hi"', custom=True), r'AddCustom("say \"hi\"", /* your registration */)'),
        (ops.Opaque("CUMSUM"), "AddCumSum()"),
        (ops.Opaque("L2_POOL_2D"), "AddL2Pool2D()"),
        (ops.Opaque("UNIQUE"), '// TFLite Micro has no kernel for "UNIQUE"'),
    ],
)
def test_spelling(op, entry):
    assert nv.check(model(Node(op, (data(dtype="float32"),), (data(),))), U55).resolver_entries == (entry,)


def test_a_compiled_file_needs_only_the_npu():
    assert nv.check(shared_model("person_detect_vela"), U55).resolver_entries == ("AddEthosU()",)


def test_the_operators_of_other_subgraphs_count():
    entries = nv.check(shared_model("okay_nabu"), "ethos-u85-256").resolver_entries
    assert {"AddCallOnce()", "AddVarHandle()", "AddAssignVariable()"} <= set(entries)
