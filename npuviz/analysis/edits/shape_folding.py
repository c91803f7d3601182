"""Replacing the sizes that a model computes while it runs with constants."""

from dataclasses import replace

from npuviz.analysis.edits.rewiring import editable_graph, edited_model, name_text, shape_text
from npuviz.compiler.builder.static_sizes import StaticSizes
from npuviz.errors import NpuvizError
from npuviz.results.model import Model, ModelSource


def fold_shapes(model: ModelSource) -> Model:
    """The model as if it had been exported with fixed shapes: without SHAPE and the arithmetic after it.

    Keras leaves those before reshapes, resizes and transposed convolutions when the batch size is open.
    """
    graph = editable_graph(model)
    for tensor in graph.inputs:
        if any(axis > 0 for axis in tensor.dynamic_axes):
            raise NpuvizError(
                f"Input {name_text(tensor)} has a dynamic size. Load the model with input_shapes first."
            )
    sizes = StaticSizes.of(graph)
    # An operator must still write each of the model's outputs.
    constants = {tensor: known for tensor, known in sizes.constants.items() if tensor not in graph.outputs}
    if not constants:
        raise NpuvizError(f"{graph.name} computes no sizes that could be constants.")
    nodes = tuple(node.reading(constants) for node in graph.nodes)
    shapes = ", ".join(shape_text(tensor.shape) for tensor in graph.inputs)
    note = f"The application can no longer resize the model's inputs, which stay {shapes}."
    return edited_model(replace(graph, nodes=nodes).substituted(sizes.with_fixed_axes()), [note])
