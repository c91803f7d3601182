"""The intermediate representation: immutable tensors, nodes and graphs, compared by identity."""

from npuviz.compiler.ir.graph import Graph, Port, Precompiled, SourceOperator, View
from npuviz.compiler.ir.layout import Layout
from npuviz.compiler.ir.node import Device, Node
from npuviz.compiler.ir.tensor import Array, Quantisation, Role, Shape, Tensor

__all__ = [
    "Array",
    "Device",
    "Graph",
    "Layout",
    "Node",
    "Port",
    "Precompiled",
    "Quantisation",
    "Role",
    "Shape",
    "SourceOperator",
    "Tensor",
    "View",
]
