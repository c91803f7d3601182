"""An ONNX file as a graph. One of its operators may become several nodes, or be folded into another's."""

import contextlib
from dataclasses import replace
from pathlib import Path

import onnx

from npuviz.compiler import ops
from npuviz.compiler.builder.names import Names
from npuviz.compiler.builder.propagation import propagate_quantisation
from npuviz.compiler.ir import Graph, Layout, Node, Role, SourceOperator, Tensor
from npuviz.errors import NpuvizError
from npuviz.formats.input_shapes import InputShapes
from npuviz.formats.notes import opaque_notes
from npuviz.formats.onnx import tidying
from npuviz.formats.onnx.attribution import with_every_source
from npuviz.formats.onnx.emitter import OnnxEmitter
from npuviz.formats.onnx.inputs import SizedInputs, read_inputs
from npuviz.formats.onnx.integers import in_integers
from npuviz.formats.onnx.origin import OnnxOrigin
from npuviz.formats.onnx.signatures import signature_of
from npuviz.formats.onnx.structure import names_of, opset_of, parse, producers_by_name, run_order
from npuviz.formats.onnx.tensors import ConstantReader, text
from npuviz.formats.onnx.values import NHWC, Arrangement, Value, file_order
from npuviz.formats.onnx.walker import Walker
from npuviz.formats.problems import DamagedFile
from npuviz.text.units import MIB

# Folding may allocate this much, and some multiple of the model's own size.
_FOLDING_BYTES, _FOLDING_FACTOR = 128 * MIB, 8
_DYNAMIC_QUANTISATION = ("DynamicQuantizeLinear", "DynamicQuantizeMatMul", "DynamicQuantizeLSTM")


def read_onnx(contents: bytes, name: str, input_shapes: InputShapes | None, path: Path | None) -> Graph:
    """`path` says where to look for weights that are kept in other files."""
    model = parse(contents)
    reader = _OnnxReader(model, read_inputs(model.graph, input_shapes), len(contents), path)
    graph, names = reader.read(name), reader.emitter.names
    graph = tidying.with_biases(replace(graph, origin=OnnxOrigin.of(opset_of(model), contents, path)), names)
    graph = tidying.without_unused(in_integers(graph, names))
    graph = tidying.without_unused(tidying.without_flattening_transposes(graph, names))
    return with_every_source(tidying.with_input_layouts(graph), model.graph.node, reader.order)


class _OnnxReader:
    def __init__(
        self, model: onnx.ModelProto, inputs: SizedInputs, file_bytes: int, path: Path | None
    ) -> None:
        self._model, self._inputs = model, inputs
        body = model.graph
        self._producers = producers_by_name(body.node)
        given = [tensor.name for tensor in inputs.tensors]
        given += [
            text(each.name) for each in (*body.initializer, *(s.values for s in body.sparse_initializer))
        ]
        if twice := next((name for name in given if name in self._producers), None):
            raise DamagedFile(
                f"operator {self._producers[twice]} writes {twice!r}, which already has a value"
            )
        self.order = run_order(body.node, set(given))
        self.emitter = OnnxEmitter(Names([*given, *self._producers]))
        constants = self._constants = ConstantReader(path)
        self._walker = Walker(model, inputs, self.emitter, constants)
        self._scope = {tensor.name: Value.of(tensor) for tensor in inputs.tensors}
        self._walker.add_constants(body, self._scope)
        self.emitter.allowance = _FOLDING_BYTES + _FOLDING_FACTOR * (file_bytes + constants.external_bytes)
        # Tensors take the file's names at the end, when it is known which of them are outputs.
        self._named = {value.tensor: (name, value) for name, value in self._scope.items()}

    def read(self, name: str) -> Graph:
        emitter, body = self.emitter, self._model.graph
        for index in self.order:
            names = list(filter(None, names_of(body.node[index].output)))
            emitter.source, emitter.stem = index, names[0] if names else ""
            self._walker.convert(body.node[index], self._scope, {})
            for output in names:
                self._named.setdefault(self._scope[output].tensor, (output, self._scope[output]))
        ends: dict[str, Tensor] = {}
        for output in dict.fromkeys(text(entry.name) for entry in body.output):
            ends[output] = self._output(output, set(ends.values()))
        graph = Graph(
            name=name,
            nodes=tuple(emitter.nodes),
            inputs=self._inputs.tensors,
            outputs=tuple(ends[text(entry.name)] for entry in body.output),
            operators=tuple(
                SourceOperator(text(each.op_type), next(filter(None, names_of(each.output))))
                for each in body.node
            ),
            external_files=tuple(self._constants.external_files),
            signatures=tuple(signature_of(each, self._scope, self._producers) for each in body.node),
        )
        graph = tidying.without_unused(graph)
        if body.node and not graph.nodes:
            raise DamagedFile("none of its operators leads to an output")
        graph = replace(graph, notes=self._notes(graph)).substituted(self._final_tensors(ends))
        if emitter.labels:
            # An integer input may be moved about before anything says how it is quantised.
            with contextlib.suppress(NpuvizError):
                return propagate_quantisation(graph)
        return graph

    def _output(self, name: str, taken: set[Tensor]) -> Tensor:
        """In the file's layout, and in a tensor of its own."""
        if name not in self._scope:
            raise DamagedFile(f"the list of outputs has {name!r}, which nothing computes")
        emitter, value = self.emitter, self._scope[name]
        if name not in self._producers:
            return value.tensor
        emitter.source, emitter.stem = self._producers[name], name
        tensor = emitter.arranged(value)
        if tensor.is_constant or tensor in taken or tensor in self._inputs.tensors:
            copy = Tensor(emitter.names.fresh(name), tensor.shape, tensor.dtype, tensor.quantisation)
            op = ops.Reshape(tensor.shape) if tensor.size else ops.Opaque("Identity")
            emitter.nodes.append(Node(op, (tensor,), (copy,), (emitter.source,)))
            return copy
        return tensor

    def _final_tensors(self, ends: dict[str, Tensor]) -> dict[Tensor, Tensor]:
        final = {
            tensor: replace(tensor, name=name, origin=Arrangement(value.shape, value.order))
            for tensor, (name, value) in self._named.items()
            if name not in ends and not tensor.is_constant
        }
        for name, tensor in ends.items():
            if not tensor.is_constant:
                arrangement = Arrangement(tensor.shape, file_order(tensor.rank))
                layout = Layout.NCHW if self._scope[name].order == NHWC else Layout.NHWC
                final[tensor] = replace(tensor, name=name, role=Role.DATA, layout=layout, origin=arrangement)
        for tensor, quantisation in self.emitter.labels.items():
            final[tensor] = replace(final.get(tensor, tensor), quantisation=quantisation)
        return final

    def _notes(self, graph: Graph) -> tuple[str, ...]:
        problems, assumed = self._walker.problems, self._walker.assumed
        notes = [
            *opaque_notes([(n.sources[0], n.op.name, problems[n]) for n in graph.nodes if n in problems])
        ]
        if first := next((node for node in graph.nodes if node in assumed), None):
            notes.append(
                f"The file does not fix the output shape of operator {first.sources[0]} ({first.op.name}). "
                f"npuviz assumes {list(first.output.shape)}, so the memory from there on is a guess."
            )
        if any(operator.type in _DYNAMIC_QUANTISATION for operator in graph.operators):
            notes.append(
                "The model is dynamically quantised, and NPUs need scales that are fixed beforehand. "
                'Quantise the float model statically, or load that and pass quantise="int8".'
            )
        weights = [node.input(1) for node in graph.nodes if node.op.weight_ports]
        if any(each.is_constant and each.size > 1 and not any(each.values.strides) for each in weights):
            notes.append(
                "The file has placeholder weights, one value repeated. Where an NPU compresses weights, "
                "real ones will take more memory and time."
            )
        return tuple(notes)
