"""The builder, as users meet it."""

from npuviz.compiler.builder import layers
from npuviz.compiler.ir import Tensor
from npuviz.results.model import Model


class GraphBuilder(layers.GraphBuilder):
    """Builds a network tensor by tensor."""

    def build(self, *outputs: Tensor) -> Model:
        return Model(self.graph(*outputs))
