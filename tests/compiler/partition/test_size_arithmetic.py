"""Operators that only compute sizes are dropped where Vela drops them."""

from dataclasses import replace

import pytest

import npuviz as nv
from tests.computed_sizes import KINDS, between_convolutions
from tests.litert import agrees, random_inputs, reference_tensors

U55, U85 = "ethos-u55-128", "ethos-u85-256"


def _on_cpu(model, target, **options):
    return tuple(row.index for row in nv.check(model, target, **options).operators if row.placement == "cpu")


@pytest.mark.parametrize("target", [U55, U85])
@pytest.mark.parametrize("kind", KINDS)
def test_the_cpu_keeps_what_vela_leaves_there(kind, target):
    model = between_convolutions(kind)
    assert _on_cpu(model, target) == nv.run_vela(model, target).cpu_operators


def test_a_layer_on_the_cpu_still_needs_its_size():
    model = between_convolutions("RESHAPE")
    vela = nv.run_vela(model, U55, ignore_ops="RESHAPE")
    assert _on_cpu(model, U55, cpu="RESHAPE") == vela.cpu_operators == (1, 2, 3, 4)


def test_a_shape_that_the_application_reads_stays():
    graph = between_convolutions("RESHAPE").graph
    model = nv.Model(replace(graph, outputs=(*graph.outputs, graph.nodes[1].output)))
    assert _on_cpu(model, U55) == nv.run_vela(model, U55).cpu_operators == (1,)


def test_a_pinned_operator_stays_with_those_that_it_needs():
    assert _on_cpu(between_convolutions("RESHAPE"), U55, cpu=2) == (1, 2)


def test_dropped_operators_need_no_kernel_and_are_explained():
    support = nv.check(between_convolutions("RESHAPE"), U55)
    assert support.resolver_entries == ("AddEthosU()",)
    assert [sorted(partition.operators) for partition in support.partitions] == [list(range(6))]
    assert any("drops 3 of the model's operators" in note for note in support.notes)


@pytest.mark.parametrize("kind", KINDS)
def test_the_simulation_is_still_exact(kind):
    model = between_convolutions(kind)
    inputs, name = random_inputs(model.graph), model.outputs[0].name
    run = nv.compile(model, U55, optimise="size").simulate(inputs, keep=True)
    assert agrees(run.tensors[name], reference_tensors(model.to_bytes(), inputs)[name])
