import numpy as np
import pytest

from npuviz import formats
from npuviz.analysis.edits import cut
from npuviz.analysis.vela import run_vela
from npuviz.compiler import ops
from npuviz.errors import NpuvizError
from npuviz.examples import example_graph, example_names
from npuviz.examples.building import build_example
from npuviz.results import Model
from tests.litert import random_inputs, reference_tensors
from tests.shared import shared_model

# Small, because LiteRT's reference kernels are slow.
SIZES = {"mobilenet_v1": 64, "mobilenet_v2": 64, "unet": (32, 48), "detector": (64, 96)}


@pytest.fixture(scope="module", params=example_names())
def graph(request):
    return example_graph(request.param, SIZES.get(request.param))


def test_in_litert_no_activation_saturates_or_fades(graph):
    values = reference_tensors(formats.tflite_bytes(graph), random_inputs(graph, 1))
    layers = [node for node in graph.nodes if node.op.weight_ports or node.type in ("ADD", "MUL")]
    for tensor in (node.output for node in layers if not node.output.is_float):
        stored = values[tensor.name]
        clipped = (stored == 127) | ((stored == -128) & (stored != tensor.quantisation.zero_point))
        # SiLU has a true minimum, near which many of its outputs lie.
        assert clipped.mean() < 0.01 or graph.producer(tensor).node.type == "MUL", tensor.name
        assert len(np.unique(stored)) >= min(30, stored.size // 2), tensor.name


def test_it_says_that_it_is_untrained(graph):
    [note] = graph.notes
    assert "untrained" in note


@pytest.mark.parametrize(("name", "file"), [("resnet8", "mlperf_resnet8"), ("ds_cnn", "mlperf_kws")])
def test_it_has_the_operators_and_shapes_of_the_published_model(name, file):
    def layers(graph):
        return sorted(
            (node.type, node.output.shape, getattr(node.op, "activation", "")) for node in graph.nodes
        )

    assert layers(example_graph(name)) == layers(formats.read_model(shared_model(file)))


def test_a_large_size_shares_the_usual_ones_weights_and_ranges():
    usual, large = example_graph("resnet8"), example_graph(" ResNet8", (4096, 8192))
    assert large.inputs[0].shape == (1, 4096, 8192, 3)
    assert large.notes == usual.notes
    for name, tensor in usual.tensors.items():
        assert large.tensors[name].quantisation == tensor.quantisation
        np.testing.assert_array_equal(large.tensors[name].data, tensor.data)


@pytest.mark.parametrize(
    ("name", "size", "message"),
    [
        ("detector", 100, "Try 128x128"),
        ("unet", 0, "at least 1"),
        ("resnet8", (1, 2, 3), r"\(height, width\)"),
        ("resnet8", 10**6, "over the limit"),
        ("mobilenet2", None, "Did you mean"),
    ],
)
def test_a_bad_request_is_refused(name, size, message):
    with pytest.raises(NpuvizError, match=message):
        example_graph(name, size)


def vela_figures(model):
    figures = run_vela(model, "ethos-u55-128", optimise="size")
    assert figures.error is None
    return figures


def test_vela_leaves_only_float_operators_on_the_cpu(graph):
    floats = tuple(index for index, node in enumerate(graph.nodes) if node.output.is_float)
    assert vela_figures(Model(graph)).cpu_operators == floats
    assert bool(floats) == (graph.name == "detector")


def test_the_detectors_box_head_and_tail_dominate_velas_sram():
    model = Model(example_graph("detector", 128))
    body = cut(model, ["box/logits", "class/scores"])
    assert vela_figures(model).sram_bytes > 2 * vela_figures(body).sram_bytes


def test_the_weights_do_not_depend_on_how_a_machine_rounds_sums(monkeypatch):
    def scales():
        graph = build_example("resnet8", None)
        return [node.input(1).quantisation for node in graph.nodes if node.op.weight_ports]

    here, run_node = scales(), ops.run_node
    monkeypatch.setattr(ops, "run_node", lambda *given: [x * (1 + 1e-6) for x in run_node(*given)])
    assert scales() == here
