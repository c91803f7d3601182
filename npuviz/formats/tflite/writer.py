"""A graph as a TFLite file."""

from collections.abc import Mapping, Sequence
from typing import Any

from flatbuffers.builder import BuilderSizeError

from npuviz.compiler import ops
from npuviz.compiler.builder.names import Names
from npuviz.compiler.ir import Graph, Node, Tensor
from npuviz.errors import NpuvizError
from npuviz.formats.flatbuffer import FlatTable
from npuviz.formats.tflite import arena, attachments, schema
from npuviz.formats.tflite.nodes import dtypes_of
from npuviz.formats.tflite.operators import ENCODINGS, INTEGERS, TEXT, Encoding
from npuviz.formats.tflite.origins import FileOrigin, NodeOrigin, OperatorCode, SignatureDef
from npuviz.formats.tflite.rewrites import tflite_nodes
from npuviz.formats.tflite.schema import (
    CodeSlot,
    MetadataSlot,
    ModelSlot,
    OperatorSlot,
    SignatureSlot,
    SubgraphSlot,
    TensorMapSlot,
)
from npuviz.formats.tflite.tables import Field, TableWriter
from npuviz.formats.tflite.tensor_writer import TensorWriter
from npuviz.formats.tflite.versions import operator_version

_DESCRIPTION = "Built with npuviz."
_LARGEST_SMALL_CODE = 127
# The four gates, and then the hidden state.
_LSTM_INTERMEDIATE_TYPES = ("int16", "int16", "int16", "int16", "int8")
Indices = Mapping[Tensor, int]


def write_tflite(
    graph: Graph,
    unique_names: bool = False,
    *,
    description: str | None = None,
    offsets: Mapping[str, int] | None = None,
) -> bytes:
    """`offsets` fixes where the main graph's tensors, by name, lie in TFLite Micro's arena."""
    file: FileOrigin | None = graph.origin.file if graph.origin else None
    try:
        flatbuffer = _ModelWriter(unique_names).model(graph, file, description, offsets)
    except BuilderSizeError:
        raise NpuvizError(f"{graph.name!r} is too large to save: a flatbuffer holds 2 GiB.") from None
    return attachments.with_packed_files(flatbuffer, graph, file) if file else flatbuffer


class _ModelWriter:
    def __init__(self, unique_names: bool) -> None:
        self._out = TableWriter()
        self._tensors = TensorWriter(self._out, unique_names)
        self._codes: dict[OperatorCode, int] = {}
        self._indices: list[Indices] = []
        self._intermediates: dict[Node, tuple[Tensor, ...]] = {}

    def model(
        self,
        graph: Graph,
        file: FileOrigin | None,
        description: str | None,
        offsets: Mapping[str, int] | None,
    ) -> bytes:
        out, graphs = self._out, (graph, *graph.subgraphs)
        subgraphs = [self._subgraph(subgraph) for subgraph in graphs]
        signatures = (
            [self._signature(each) for each in attachments.kept_signatures(graphs, file)] if file else []
        )
        entries = attachments.kept_metadata(graph, file) if file else []
        if offsets is not None:
            entries.append((arena.METADATA_NAME, arena.encode_offsets(self._indices, offsets)))
        metadata = [
            out.table(
                {MetadataSlot.NAME: out.text(name), MetadataSlot.BUFFER: ("I", self._tensors.buffer(data))}
            )
            for name, data in entries
        ]
        root = {
            ModelSlot.VERSION: ("I", schema.VERSION),
            ModelSlot.OPERATOR_CODES: out.tables([self._code(code) for code in self._codes]),
            ModelSlot.SUBGRAPHS: out.tables(subgraphs),
            ModelSlot.DESCRIPTION: out.text(description or (file.description if file else _DESCRIPTION)),
            ModelSlot.BUFFERS: out.tables(self._tensors.buffers),
            ModelSlot.METADATA: out.tables(metadata) if metadata else None,
            ModelSlot.SIGNATURES: out.tables(signatures) if signatures else None,
        }
        return out.finish(out.table(root), schema.IDENTIFIER)

    def _subgraph(self, graph: Graph) -> Field:
        out, unedited, nodes = self._out, attachments.is_unedited(graph), tflite_nodes(graph)
        # Metadata and block quantisation refer to tensors by index, so an unedited graph keeps them all.
        tensors = [*(graph.origin.tensors if unedited else ()), *graph.inputs]
        names = Names(graph.tensors)
        for node in nodes:
            self._intermediates[node] = _intermediates(node, names)
            tensors += [*filter(None, node.inputs), *node.outputs, *self._intermediates[node]]
        indices = {tensor: index for index, tensor in enumerate(dict.fromkeys([*tensors, *graph.outputs]))}
        self._indices.append(indices)
        return out.table(
            {
                SubgraphSlot.TENSORS: out.tables([self._tensors.tensor(each, unedited) for each in indices]),
                SubgraphSlot.INPUTS: self._ports(graph.inputs),
                SubgraphSlot.OUTPUTS: self._ports(graph.outputs),
                SubgraphSlot.OPERATORS: out.tables([self._operator(node) for node in nodes]),
                SubgraphSlot.NAME: out.text(graph.origin.name if graph.origin else "main"),
            }
        )

    def _ports(self, tensors: Sequence[Tensor | None]) -> Field:
        indices = self._indices[-1]
        return self._out.numbers([schema.ABSENT if each is None else indices[each] for each in tensors])

    def _operator(self, node: Node) -> Field:
        origin: NodeOrigin | None = node.origin if node.origin and node.origin.op.type == node.type else None
        encoding = None if isinstance(node.op, ops.Opaque) else ENCODINGS.get(node.type)
        if origin and origin.op == node.op and (encoding is None or _has_same_options(node, encoding)):
            fields = self._original_options(origin)
        elif encoding:
            fields = self._encoded_options(node, encoding)
        else:
            raise NpuvizError(f"Cannot save {node.type}: npuviz does not know how TFLite writes it.")
        code = _operator_code(node, origin)
        fields[OperatorSlot.CODE_INDEX] = "I", self._codes.setdefault(code, len(self._codes))
        fields[OperatorSlot.INPUTS] = self._ports(encoding.to_file_order(node) if encoding else node.inputs)
        fields[OperatorSlot.OUTPUTS] = self._ports(node.outputs)
        if intermediates := self._intermediates[node]:
            fields[OperatorSlot.INTERMEDIATES] = self._ports(intermediates)
        return self._out.table(fields)

    def _original_options(self, origin: NodeOrigin) -> dict[int, Field | None]:
        def union(type_slot: int, slot: int, member: tuple[int, FlatTable] | None) -> dict[int, Field]:
            return {type_slot: ("B", member[0]), slot: out.copy(member[1])} if member else {}

        out, custom = self._out, origin.custom_options
        return {
            **union(OperatorSlot.OPTIONS_TYPE, OperatorSlot.OPTIONS, origin.options),
            **union(OperatorSlot.OPTIONS_2_TYPE, OperatorSlot.OPTIONS_2, origin.options_2),
            OperatorSlot.CUSTOM_OPTIONS: out.aligned_bytes(custom) if len(custom) else None,
            OperatorSlot.CUSTOM_FORMAT: ("b", origin.custom_format),
            OperatorSlot.MUTATING_INPUTS: out.numbers_if_any(origin.mutating_inputs, "B"),
        }

    def _encoded_options(self, node: Node, encoding: Encoding) -> dict[int, Field | None]:
        if encoding.table == "NONE":
            return {}
        values = [(option, getattr(node.op, name)) for name, option in encoding.options.items()]
        values += [(option, derive(node)) for option, derive in encoding.derived.items()]
        fields = {
            slot: self._option(option.code, stored)
            for option, value in values
            if value is not None
            for slot, stored in option.stored(value)
        }
        return {
            OperatorSlot.OPTIONS_TYPE: ("B", schema.OPTIONS_CODES[encoding.table]),
            OperatorSlot.OPTIONS: self._out.table(fields),
        }

    def _option(self, code: str, value: Any) -> Field:
        if code == TEXT:
            return self._out.text(value)
        return self._out.numbers(value) if code == INTEGERS else (code, value)

    def _code(self, code: OperatorCode) -> Field:
        return self._out.table(
            {
                CodeSlot.SMALL_CODE: ("b", min(code.code, _LARGEST_SMALL_CODE)),
                CodeSlot.CUSTOM_CODE: self._out.text(code.custom_name) if code.custom_name else None,
                CodeSlot.VERSION: ("i", code.version),
                CodeSlot.CODE: ("i", code.code),
            }
        )

    def _signature(self, signature: SignatureDef) -> Field:
        def aliases(tensors: Mapping[str, Tensor]) -> Field:
            entries = (
                {TensorMapSlot.NAME: out.text(alias), TensorMapSlot.TENSOR: ("I", indices[tensor])}
                for alias, tensor in tensors.items()
            )
            return out.tables([out.table(entry) for entry in entries])

        out, indices = self._out, self._indices[signature.subgraph]
        return out.table(
            {
                SignatureSlot.INPUTS: aliases(signature.inputs),
                SignatureSlot.OUTPUTS: aliases(signature.outputs),
                SignatureSlot.KEY: out.text(signature.key),
                SignatureSlot.SUBGRAPH: ("I", signature.subgraph),
            }
        )


def _intermediates(node: Node, names: Names) -> tuple[Tensor, ...]:
    """The empty tensors in which a file keeps an integer LSTM's inner scales."""
    scales = getattr(node.op, "intermediates", ())
    read_as = node.origin.op if node.origin else None
    if read_as and read_as.type == node.type and getattr(read_as, "intermediates", ()) == scales:
        return node.origin.intermediates
    return tuple(
        Tensor(names.fresh(f"{node.output.name}/intermediate_{number}"), (0,), dtype, quantisation)
        for number, (dtype, quantisation) in enumerate(zip(_LSTM_INTERMEDIATE_TYPES, scales, strict=False))
    )


def _has_same_options(node: Node, encoding: Encoding) -> bool:
    """An edit to its tensors may change the options that repeat what they say."""
    table = node.origin.options[1] if node.origin.options else None
    return all(option.read(table) == derive(node) for option, derive in encoding.derived.items())


def _operator_code(node: Node, origin: NodeOrigin | None) -> OperatorCode:
    if origin is None:
        return OperatorCode(schema.OPERATOR_CODES[node.type], "", operator_version(node))
    if origin.op == node.op and origin.dtypes == dtypes_of(node.inputs, node.outputs):
        return origin.code
    return origin.code._replace(version=max(origin.code.version, operator_version(node)))
