from dataclasses import replace

import numpy as np
import pytest

import npuviz as nv

TARGETS = ["ethos-u55-128", "ethos-u65-256", "ethos-u85-256", "ethos-n78", "rk3588"]
SHAPE = (1, 48, 48, 16)


def names(tensors):
    return [tensor.name for tensor in tensors]


def assert_runs_as_on_a_cpu(result):
    reference = nv.compile(result.model, "cortex-m55").simulate()
    for point in result.at_point(0), result.at_point(-1):
        outputs = point.simulate(reference.inputs, check=True).outputs
        for ours, expected in zip(outputs, reference.outputs, strict=True):
            np.testing.assert_array_equal(ours, expected)
    return reference


@pytest.mark.parametrize("target", TARGETS)
def test_several_inputs_and_outputs_keep_the_models_order(target):
    b = nv.GraphBuilder()
    left, right = b.input(SHAPE, name="left"), b.input(SHAPE, name="right")
    early = b.conv2d(right, 16, 3, name="early")
    late = b.add(early, left, name="late")
    result = nv.compile(b.build(late, early), target)
    (network,) = result.networks
    assert (names(network.inputs), network.input_order) == (["left", "right"], (0, 1))
    assert (names(network.outputs), network.output_order) == (["late", "early"], ((0,), (1,)))
    assert_runs_as_on_a_cpu(result)


@pytest.mark.parametrize("target", TARGETS)
def test_a_repeated_output_is_computed_once(target):
    b = nv.GraphBuilder()
    twice = b.conv2d(b.input(SHAPE), 16, 3, name="twice")
    graph = b.build(twice, b.max_pool(twice, name="once")).graph
    result = nv.compile(nv.Model(replace(graph, outputs=(*graph.outputs, graph.outputs[0]))), target)
    (network,) = result.networks
    assert (names(network.outputs), network.output_order) == (["twice", "once"], ((0, 2), (1,)))
    first, _, again = assert_runs_as_on_a_cpu(result).outputs
    np.testing.assert_array_equal(first, again)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("also_read", [False, True])
def test_an_input_passed_straight_through_survives(target, also_read):
    b = nv.GraphBuilder()
    passed, other = b.input(SHAPE, name="passed"), b.input(SHAPE, name="other")
    result = nv.compile(
        b.build(passed, b.conv2d(b.add(other, passed if also_read else other), 16, 3)), target
    )
    (network,) = result.networks
    assert (network.input_order, network.output_order) == ((0, 1) if also_read else (1,), ((1,),))
    run = assert_runs_as_on_a_cpu(result)
    np.testing.assert_array_equal(run.outputs[0], run.inputs[0])


def test_tensors_between_partitions_have_no_position_in_the_model():
    b = nv.GraphBuilder()
    x = b.input(SHAPE, name="x")
    pooled = b.max_pool(b.conv2d(x, 16, name="before"), 1, name="pooled")
    result = nv.compile(b.build(b.add(pooled, x, name="y")), "ethos-u55-128", cpu="MAX_POOL_2D")
    summary = [
        (n.device, names(n.inputs), n.input_order, names(n.outputs), n.output_order) for n in result.networks
    ]
    assert summary == [
        ("npu", ["x"], (0,), ["before"], ((),)),
        ("cpu", ["before"], (None,), ["pooled"], ((),)),
        ("npu", ["x", "pooled"], (0, None), ["y"], ((0,),)),
    ]
    assert_runs_as_on_a_cpu(result)


def test_operation_ids_number_inputs_then_constants_then_nodes():
    b = nv.GraphBuilder()
    (network,) = nv.compile(b.build(b.max_pool(b.conv2d(b.input(SHAPE), 8))), "ethos-n78").networks
    convolution, pool = network.nodes
    assert network.constants == convolution.inputs[1:]
    assert [network.operation_ids[each] for each in (*convolution.inputs, convolution, pool)] == [
        0,
        1,
        2,
        3,
        4,
    ]


@pytest.mark.parametrize("target", ["ethos-u55-128", "ethos-n78"])
def test_fully_connected_gets_its_reshapes(target):
    b = nv.GraphBuilder()
    result = nv.compile(b.build(b.dense(b.input((1, 40)), 10)), target)
    (network,) = result.networks
    assert [(node.type, node.output.shape, node.sources) for node in network.nodes] == [
        ("RESHAPE", (1, 1, 1, 40), (0,)),
        ("FULLY_CONNECTED", (1, 1, 1, 10), (0,)),
        ("RESHAPE", (1, 10), (0,)),
    ]
    assert_runs_as_on_a_cpu(result)


def test_a_temporary_never_takes_the_name_of_a_users_tensor():
    b = nv.GraphBuilder()
    result = nv.compile(b.build(b.dense(b.input((1, 40), name="y/product"), 10, name="y")), "ethos-u55-128")
    (network,) = result.networks
    tensors = [*network.inputs, *(node.output for node in network.nodes)]
    assert len(set(names(tensors))) == len(tensors)
    assert_runs_as_on_a_cpu(result)
