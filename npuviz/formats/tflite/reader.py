"""A TFLite file as a graph, in which node i is operator i."""

from collections.abc import Sequence
from dataclasses import replace

from npuviz.compiler import ops
from npuviz.compiler.builder.static_sizes import StaticSizes
from npuviz.compiler.ir import Array, Graph, Node, SourceOperator, Tensor
from npuviz.formats.flatbuffer import Flatbuffer, FlatTable
from npuviz.formats.input_shapes import InputShapes, asking_for_shape, check_rank, shapes_by_input
from npuviz.formats.notes import opaque_notes, precompiled_note
from npuviz.formats.problems import DamagedFile, check_operator_count, item_at
from npuviz.formats.tflite.nodes import NodeReader, read_bytes, read_code
from npuviz.formats.tflite.origins import FileOrigin, GraphOrigin, OperatorCode, SignatureDef
from npuviz.formats.tflite.precompiled import ETHOS_U_OPERATOR, find_precompiled
from npuviz.formats.tflite.schema import (
    BufferSlot,
    MetadataSlot,
    ModelSlot,
    OperatorSlot,
    SignatureSlot,
    SubgraphSlot,
    TensorMapSlot,
)
from npuviz.formats.tflite.tensors import read_tensors


def read_tflite(contents: bytes, name: str, input_shapes: InputShapes | None) -> Graph:
    model = Flatbuffer(contents).root()
    tables = model.tables(ModelSlot.SUBGRAPHS)
    if not tables:
        raise DamagedFile("it holds no graph")
    counts = [table.count(SubgraphSlot.OPERATORS) for table in tables]
    if sum(counts) > len(contents):
        raise DamagedFile("it claims more operators than it has bytes")
    check_operator_count(sum(counts))

    codes = [read_code(table) for table in model.tables(ModelSlot.OPERATOR_CODES)]
    buffers = [
        read_bytes(table, BufferSlot.DATA, BufferSlot.OFFSET, BufferSlot.SIZE)
        for table in model.tables(ModelSlot.BUFFERS)
    ]
    graphs = [
        _read_subgraph(table, codes, buffers, input_shapes if table is tables[0] else None)
        for table in tables
    ]
    _check_calls(graphs)
    main = graphs[0]
    file = _read_file_origin(model, buffers, graphs)
    precompiled, *others = find_precompiled(graphs, file)
    return replace(
        main,
        name=name,
        subgraphs=tuple(replace(each, precompiled=own) for each, own in zip(graphs[1:], others, strict=True)),
        precompiled=precompiled,
        notes=(precompiled_note(main, precompiled), *main.notes) if precompiled else main.notes,
        origin=replace(main.origin, file=file),
    )


def _read_subgraph(
    table: FlatTable,
    codes: Sequence[OperatorCode],
    buffers: Sequence[Array],
    input_shapes: InputShapes | None,
) -> Graph:
    operators = table.tables(SubgraphSlot.OPERATORS)
    input_numbers, output_numbers = table.numbers(SubgraphSlot.INPUTS), table.numbers(SubgraphSlot.OUTPUTS)
    computed = {number for operator in operators for number in operator.numbers(OperatorSlot.OUTPUTS)}
    tensors = read_tensors(
        table.tables(SubgraphSlot.TENSORS),
        buffers,
        computed={*computed, *input_numbers},
        ends={*input_numbers, *output_numbers},
    )
    resized, requests = _resize_inputs(tensors, input_numbers, input_shapes)
    sizes = StaticSizes(tensors[number] for number in input_numbers)
    reader = NodeReader(codes, tensors, resized, sizes)
    nodes = tuple(reader.read(operator, index) for index, operator in enumerate(operators))
    graph = Graph(
        name=table.text(SubgraphSlot.NAME),
        nodes=nodes,
        inputs=tuple(tensors[number] for number in input_numbers),
        outputs=tuple(item_at(tensors, number, "tensor") for number in output_numbers),
        operators=tuple(
            SourceOperator(node.type, node.output.name if node.outputs else None) for node in nodes
        ),
        notes=(*requests, *opaque_notes(reader.problems)),
    )
    changed = _arenas(graph) | (sizes.with_fixed_axes() if input_shapes and not requests else {})
    graph = graph.substituted(changed)
    _check_order(graph)
    every_tensor = tuple(changed.get(tensor, tensor) for tensor in tensors)
    return replace(
        graph, origin=GraphOrigin(graph.name, every_tensor, graph.nodes, graph.inputs, graph.outputs)
    )


def _resize_inputs(
    tensors: list[Tensor], numbers: Sequence[int], input_shapes: InputShapes | None
) -> tuple[set[Tensor], list[str]]:
    """Gives inputs the user's shapes. Returns those that changed, and a note on each that is left dynamic."""
    shapes = shapes_by_input(input_shapes, [item_at(tensors, number, "tensor").name for number in numbers])
    resized, notes = set(), []
    for number in numbers:
        tensor = tensors[number]
        shape, signature = shapes.get(tensor.name), tensor.origin.shape_signature
        if shape is None and -1 in signature[1:]:
            request = asking_for_shape(tensor.name, ["?" if size < 0 else size for size in signature])
            notes.append(f"{request} Until then, every figure is for {list(tensor.shape)}.")
        elif shape is not None and shape != tensor.shape:
            if tensor.shape:
                check_rank(tensor.name, shape, tensor.shape)
            tensors[number] = replace(tensor, shape=shape)
            resized.add(tensors[number])
    return resized, notes


def _arenas(graph: Graph) -> dict[Tensor, Tensor]:
    """Vela's working memory is an input that nothing computes. It lasts as a stateful tensor does."""
    return {
        tensor: replace(tensor, stateful=True)
        for node in graph.nodes
        if node.op == ETHOS_U_OPERATOR
        for tensor in node.runtime_inputs
        if not graph.producer(tensor) and tensor not in graph.inputs
    }


def _check_order(graph: Graph) -> None:
    """LiteRT runs operators in the file's order, so each tensor is written once and before it is read."""

    def require(tensor: Tensor, reader: str) -> None:
        if tensor in written or tensor.is_constant or (tensor.stateful and not graph.producer(tensor)):
            return
        if graph.producer(tensor):
            raise DamagedFile(f"it has a cycle: {reader} reads {tensor.name!r} before it is computed")
        raise DamagedFile(f"{reader} reads {tensor.name!r}, which has no values and which nothing computes")

    written = set(graph.inputs)
    if len(written) < len(graph.inputs):
        raise DamagedFile("it lists one input twice")
    for index, node in enumerate(graph.nodes):
        for tensor in node.runtime_inputs:
            require(tensor, f"operator {index}")
        for tensor in node.outputs:
            # Vela may list a tensor as an output of two of its operators.
            if tensor in written and node.op != ETHOS_U_OPERATOR:
                raise DamagedFile(f"operator {index} writes {tensor.name!r}, which already has a value")
            written.add(tensor)
    for tensor in graph.outputs:
        require(tensor, "the list of outputs")


def _check_calls(graphs: Sequence[Graph]) -> None:
    def calls(graph: Graph) -> list[Node[ops.CallOnce]]:
        return [node for node in graph.nodes if isinstance(node.op, ops.CallOnce)]

    for graph in graphs:
        for node in calls(graph):
            if calls(item_at(graphs, node.op.subgraph, "subgraph")):
                raise DamagedFile("a subgraph that sets first values calls another, which may be a cycle")


def _read_file_origin(model: FlatTable, buffers: Sequence[Array], graphs: Sequence[Graph]) -> FileOrigin:
    metadata = tuple(
        (entry.text(MetadataSlot.NAME), item_at(buffers, entry.scalar(MetadataSlot.BUFFER, "I"), "buffer"))
        for entry in model.tables(ModelSlot.METADATA)
    )
    signatures = tuple(_read_signature(table, graphs) for table in model.tables(ModelSlot.SIGNATURES))
    return FileOrigin(model.file.data, model.text(ModelSlot.DESCRIPTION), metadata, signatures)


def _read_signature(table: FlatTable, graphs: Sequence[Graph]) -> SignatureDef:
    subgraph = table.scalar(SignatureSlot.SUBGRAPH, "I")
    tensors = item_at(graphs, subgraph, "subgraph").origin.tensors

    def aliases(slot: int) -> dict[str, Tensor]:
        return {
            entry.text(TensorMapSlot.NAME): item_at(
                tensors, entry.scalar(TensorMapSlot.TENSOR, "I"), "tensor"
            )
            for entry in table.tables(slot)
        }

    return SignatureDef(
        table.text(SignatureSlot.KEY), subgraph, aliases(SignatureSlot.INPUTS), aliases(SignatureSlot.OUTPUTS)
    )
