from dataclasses import replace

import pytest

from npuviz.compiler.builder.layers import GraphBuilder
from npuviz.compiler.builder.propagation import propagate_quantisation
from npuviz.compiler.ir import Quantisation
from npuviz.errors import NpuvizError

FINE, COARSE = Quantisation.per_tensor(0.25, 1), Quantisation.per_tensor(2, -3)


def propagated(builder, **known):
    """Each activation's quantisation by name, when only those in `known` had one."""
    graph = builder.graph()
    blank = {
        tensor: replace(tensor, quantisation=known.get(name))
        for name, tensor in graph.tensors.items()
        if not tensor.is_constant
    }
    tensors = propagate_quantisation(graph.substituted(blank)).tensors
    return {name: tensor.quantisation for name, tensor in tensors.items() if not tensor.is_constant}


@pytest.fixture
def b():
    builder = GraphBuilder()
    builder.input((1, 4, 4, 8), name="x")
    return builder


@pytest.mark.parametrize("known", ["x", "middle", "y"])
def test_it_passes_both_ways_through_operators_that_have_none(b, known):
    middle = b.apply("DEPTH_TO_SPACE", b.activation(b.max_pool("x"), "relu6"), name="middle")
    b.reshape(b.average_pool(middle), (1, -1), name="y")
    assert set(propagated(b, **{known: FINE}).values()) == {FINE}


def test_it_stops_at_an_operator_that_has_its_own(b):
    b.max_pool(b.conv2d("x", 4, name="layer"), name="y")
    assert propagated(b, y=FINE) == {"x": None, "layer": FINE, "y": FINE}


def test_a_known_quantisation_never_changes(b):
    b.activation(b.max_pool("x", name="pooled"), "relu", name="y")
    assert propagated(b, x=FINE, y=COARSE) == {"x": FINE, "pooled": FINE, "y": COARSE}


def test_a_split_waits_for_all_its_outputs(b):
    left, right = b.split("x", 2)
    b.max_pool(left, name="near")
    b.reshape(b.max_pool(b.max_pool(right)), (1, -1), name="far")
    assert propagated(b, near=FINE, far=FINE)["x"] == FINE
    with pytest.raises(NpuvizError, match="Tensor 'x' would need both"):
        propagated(b, near=FINE, far=COARSE)


def test_an_output_that_nobody_knows_follows_its_siblings(b):
    b.max_pool(b.split("x", 2)[0], name="y")
    assert set(propagated(b, y=FINE).values()) == {FINE}


def test_consumers_that_disagree_name_the_tensor(b):
    b.max_pool("x", name="one")
    b.reshape("x", (1, -1), name="other")
    with pytest.raises(NpuvizError, match="Tensor 'x'"):
        propagated(b, one=FINE, other=COARSE)


def test_a_concatenation_of_unlike_inputs_needs_a_consumer_to_decide(b):
    joined = b.concatenate(["x", b.input((1, 4, 4, 8), name="other")], name="joined")
    b.max_pool(joined, name="y")
    assert propagated(b, x=FINE, other=COARSE, y=COARSE)["joined"] == COARSE
    with pytest.raises(NpuvizError, match="Tensor 'joined'"):
        propagated(b, x=FINE, other=COARSE)
