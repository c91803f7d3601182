"""What a TFLite file holds beyond the IR, kept in `origin` fields so that saving loses nothing."""

from typing import NamedTuple

from npuviz.compiler.ir import Array, Node, Quantisation, Shape, Tensor
from npuviz.compiler.ops import Op
from npuviz.formats.flatbuffer import FlatTable
from npuviz.formats.tflite.sparsity import Sparsity
from npuviz.frozen import frozen


class OperatorCode(NamedTuple):
    code: int
    custom_name: str
    version: int


@frozen(eq=False)
class TensorOrigin:
    name: str
    """As the file has it, which may be empty or repeated."""
    shape_signature: Shape
    """The shape with -1 for each dynamic size, or empty."""
    has_rank: bool
    type_code: int
    is_variable: bool
    quantisation: Quantisation | None
    real_range: tuple[Array, Array]
    is_external: bool
    """Its values are in another file."""
    quantisation_details: tuple[int, FlatTable] | None
    sparsity: Sparsity | None
    stored: Array
    """The bytes of its buffer."""
    data: Array | None
    """What `stored` was decoded to."""


@frozen(eq=False)
class NodeOrigin:
    code: OperatorCode
    op: Op
    """What the options were decoded to. While the node still has this operator, they are saved unchanged."""
    dtypes: tuple[str | None, ...]
    options: tuple[int, FlatTable] | None
    options_2: tuple[int, FlatTable] | None
    custom_options: Array
    custom_format: int
    mutating_inputs: Array
    intermediates: tuple[Tensor, ...]


class SignatureDef(NamedTuple):
    key: str
    subgraph: int
    inputs: dict[str, Tensor]
    outputs: dict[str, Tensor]


@frozen(eq=False)
class FileOrigin:
    contents: bytes
    description: str
    metadata: tuple[tuple[str, Array], ...]
    signatures: tuple[SignatureDef, ...]


@frozen(eq=False)
class GraphOrigin:
    """A subgraph as it was read, which shows the writer what an edit has changed."""

    name: str
    tensors: tuple[Tensor, ...]
    nodes: tuple[Node, ...]
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]
    file: FileOrigin | None = None
    """Only the main graph has it."""
