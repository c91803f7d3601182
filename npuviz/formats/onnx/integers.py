"""Turns float nodes between a DEQUANTIZE and a QUANTIZE into the integer nodes that they stand for.

Backwards, each float tensor learns the encoding that all its readers want. Forwards, each node whose
inputs have an integer form gets an integer twin. A QUANTIZE then takes the twin's output, and the float
nodes that nothing reads any more are dropped.
"""

from dataclasses import replace

from npuviz.compiler import ops
from npuviz.compiler.builder.names import Names
from npuviz.compiler.builder.propagation import keeps_quantisation
from npuviz.compiler.ir import Graph, Node, Quantisation, Role, Tensor
from npuviz.formats.onnx.integer_constants import IntegerConstants, encoding_of
from npuviz.formats.onnx.values import IntegerForm

_ARITHMETIC = (
    *(ops.Add, ops.Sub, ops.Mul, ops.Div, ops.Prelu, ops.BatchMatMul, ops.Mean, ops.Sum),
    *(ops.Logistic, ops.Tanh, ops.HardSwish, ops.LeakyRelu, ops.Gelu, ops.Elu, ops.Softmax, ops.LogSoftmax),
    *(ops.Abs, ops.Exp, ops.Log, ops.Sqrt, ops.Rsqrt),
)
_BLENDING = (ops.AveragePool2D, ops.ResizeBilinear)
"""They keep their input's quantisation, but give values between its steps."""
_CLAMPS = (ops.Relu, ops.Relu6, ops.ReluN1To1, ops.Relu0To1)


def in_integers(graph: Graph, names: Names) -> Graph:
    if not any(isinstance(node.op, ops.Dequantize) for node in graph.nodes):
        return graph
    return _IntegerRewriter(graph, names).run()


def _only_selects(op: ops.Op) -> bool:
    """It gives the same whether its values are quantised before it or after."""
    return keeps_quantisation(op) and not isinstance(op, _BLENDING)


def _floats(tensors: tuple[Tensor, ...]) -> list[Tensor]:
    return [tensor for tensor in tensors if tensor.is_float]


class _IntegerRewriter:
    def __init__(self, graph: Graph, names: Names) -> None:
        self._graph, self._names, self._constants = graph, names, IntegerConstants(names)
        self._ends = set(graph.outputs)
        self._wanted: dict[Tensor, IntegerForm] = {}
        self._forms: dict[Tensor, Tensor] = {}
        self._aliases: dict[Tensor, Tensor] = {}
        self._nodes: list[Node] = []

    def run(self) -> Graph:
        for node in reversed(self._graph.nodes):
            for tensor in _floats(node.outputs):
                wishes = {self._wish(reader) for reader, _ in self._graph.consumers(tensor)}
                if len(wishes) == 1 and (wish := wishes.pop()) and tensor not in self._ends:
                    self._wanted[tensor] = wish
        for node in self._graph.nodes:
            self._add(node.substituted(self._aliases))
        return replace(self._graph, nodes=tuple(self._nodes))

    def _wish(self, reader: Node) -> IntegerForm | None:
        if isinstance(reader.op, ops.Quantize):
            return encoding_of(reader.output)
        wishes = {self._wanted.get(tensor) for tensor in reader.outputs}
        return wishes.pop() if _only_selects(reader.op) and len(wishes) == 1 else None

    def _add(self, node: Node) -> None:
        if isinstance(node.op, ops.Quantize) and node.input() in self._forms and encoding_of(node.output):
            form = self._forms[node.input()]
            if form is node.output:
                return
            if encoding_of(form) == encoding_of(node.output) and node.output not in self._ends:
                self._aliases[node.output] = form
                return
            node = replace(node, inputs=(form,))
        elif isinstance(node.op, ops.Dequantize):
            if encoding_of(node.input()):
                self._forms[node.output] = node.input()
        elif twin := self._twin(node):
            self._nodes.append(twin)
            if not node.output.is_float:
                return
            self._forms.update(zip(node.outputs, twin.outputs, strict=True))
        self._nodes.append(node)

    def _twin(self, node: Node) -> Node | None:
        op, data = node.op, node.optional_input(0)
        if data is None or not data.is_float:
            return None
        if _only_selects(op):
            return self._selection(node)
        if not all(tensor in self._forms for tensor in node.runtime_inputs) or not node.runtime_inputs:
            return None
        form = self._forms[node.runtime_inputs[0]]
        if isinstance(op, ops.ArgMax | ops.ArgMin):
            return replace(node, inputs=(form, *node.inputs[1:]))
        wanted = self._wanted.get(node.output) or self._exactly_scaled(node, form)
        if wanted is None or wanted.dtype != form.dtype:
            return None
        if isinstance(op, _BLENDING) and wanted == encoding_of(form):
            twin: Node | None = replace(node, inputs=(form, *node.inputs[1:]))
        elif isinstance(op, _ARITHMETIC):
            twin = self._arithmetic(node, form.dtype)
        else:
            twin = self._constants.layer(node, form) if data in self._forms else None
        return twin and self._with_outputs(twin, wanted)

    def _exactly_scaled(self, node: Node, form: Tensor) -> IntegerForm | None:
        """Inside one of the file's operators, multiplying by a positive number only changes the scale."""
        factor, readers = node.optional_input(1), self._graph.consumers(node.output)
        if not (isinstance(node.op, ops.Mul) and factor and factor.is_constant and factor.size == 1):
            return None
        if factor.values.item() <= 0 or any(reader.sources != node.sources for reader, _ in readers):
            return None
        assert form.quantisation is not None
        scale, zero_point = form.quantisation.scale * factor.values.item(), form.quantisation.zero_point
        return IntegerForm(form.dtype, Quantisation.per_tensor(scale, zero_point)) if readers else None

    def _arithmetic(self, node: Node, dtype: str) -> Node | None:
        if isinstance(node.op, ops.Prelu) and dtype == "int16":
            return None  # The kernel takes only an 8-bit slope.
        divisor = node.input(1) if isinstance(node.op, ops.Div) else None
        if divisor and divisor.is_constant and divisor.size == 1 and divisor.values.item():
            # NPUs multiply, and few divide.
            factor = replace(divisor, data=1 / divisor.values, origin=None)
            node = replace(node, op=ops.Mul(), inputs=(node.input(), factor))
        inputs = []
        for tensor in filter(None, node.inputs):
            form = tensor
            if tensor.is_float:
                found = self._constants.operand(tensor, dtype) if tensor.is_constant else self._forms[tensor]
                if found is None or found.dtype != dtype:
                    return None
                form = found
            inputs.append(form)
        return replace(node, inputs=tuple(inputs))

    def _selection(self, node: Node) -> Node | None:
        floats = _floats(tuple(filter(None, node.inputs)))
        known = {encoding_of(self._forms[tensor]) for tensor in floats if tensor in self._forms}
        wanted = self._wish(node)
        if wanted is None:
            is_exact = isinstance(node.op, ops.Relu) or not isinstance(node.op, _CLAMPS)
            if not (is_exact and len(known) == 1 and all(tensor in self._forms for tensor in floats)):
                return None
            wanted = known.pop()
        elif not known and not (node.input().is_constant and node.input().origin):
            return None
        assert wanted is not None
        inputs = tuple(
            self._converted(tensor, wanted, node) if tensor in floats else tensor for tensor in node.inputs
        )
        return self._with_outputs(replace(node, inputs=inputs), wanted)

    def _converted(self, tensor: Tensor, encoding: IntegerForm, reader: Node) -> Tensor:
        if tensor.is_constant:
            return self._constants.encoded(tensor, encoding)
        form = self._forms.get(tensor, tensor)
        # A clamp can change the scale itself.
        if encoding_of(form) == encoding or (isinstance(reader.op, _CLAMPS) and form.dtype == encoding.dtype):
            return form
        output = self._new_form(tensor, encoding)
        self._nodes.append(Node(ops.Quantize(encoding.dtype), (form,), (output,), reader.sources))
        return output

    def _with_outputs(self, twin: Node, encoding: IntegerForm) -> Node:
        return replace(twin, outputs=tuple(self._output(tensor, encoding) for tensor in twin.outputs))

    def _output(self, tensor: Tensor, encoding: IntegerForm) -> Tensor:
        """The file's own quantised tensor, where it has one."""
        for reader, _ in self._graph.consumers(tensor):
            if isinstance(reader.op, ops.Quantize) and encoding_of(reader.output) == encoding:
                return reader.output
        return self._new_form(tensor, encoding)

    def _new_form(self, tensor: Tensor, encoding: IntegerForm) -> Tensor:
        name = self._names.fresh(f"{tensor.name}/{encoding.dtype}")
        return Tensor(name, tensor.shape, *encoding, Role.VARIABLE)
