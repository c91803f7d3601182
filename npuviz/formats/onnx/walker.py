"""Converts operators in run order, going into functions and into branches whose condition is constant."""

from collections import ChainMap
from collections.abc import Mapping, MutableMapping, Sequence

import numpy as np
import onnx

from npuviz.compiler import ops
from npuviz.compiler.ir import Node
from npuviz.errors import NpuvizError
from npuviz.formats.onnx.call import OnnxCall
from npuviz.formats.onnx.converters import CONVERTERS
from npuviz.formats.onnx.emitter import OnnxEmitter
from npuviz.formats.onnx.inputs import SizedInputs
from npuviz.formats.onnx.opaque import Inconsistent, folded, inferred_types, opaque_outputs
from npuviz.formats.onnx.structure import STANDARD_DOMAINS, captured_names, names_of, opset_of, run_order
from npuviz.formats.onnx.tensors import ConstantReader, text
from npuviz.formats.onnx.values import Unconvertible, Value
from npuviz.formats.problems import DamagedFile, check_operator_count

Scope = MutableMapping[str, Value]
Attributes = Mapping[str, onnx.AttributeProto]

_RUNTIME_DOMAIN = "com.microsoft"
_MAX_DEPTH = 32
# What Python and NumPy raise when a converter meets attributes that contradict its inputs.
_MISFITS = (ArithmeticError, IndexError, TypeError, ValueError)


class Walker:
    def __init__(
        self, model: onnx.ModelProto, inputs: SizedInputs, graph: OnnxEmitter, constants: ConstantReader
    ) -> None:
        self.problems: dict[Node, str] = {}
        """Why each node of a known type is opaque."""
        self.assumed: set[Node] = set()
        """The nodes whose output shapes are not known."""
        self._opset, self._inputs, self._graph, self._constants = opset_of(model), inputs, graph, constants
        self._functions = {(each.domain, each.name, each.overload): each for each in model.functions}
        described = () if inputs.resized else (*model.graph.value_info, *model.graph.output)
        self._declared = {text(entry.name): entry.type for entry in described}
        self._makers: dict[Value, OnnxCall] = {}
        self._count = self._depth = 0

    def add_constants(self, body: onnx.GraphProto, scope: Scope) -> None:
        """The main graph's keep their names."""

        def name_for(name: str) -> str:
            return self._graph.names.fresh(name or "constant") if self._depth or not name else name

        for dense in body.initializer:
            scope[text(dense.name)] = Value.of(self._constants.read(dense, name_for(text(dense.name))))
        for sparse in body.sparse_initializer:
            name = text(sparse.values.name)
            scope[name] = Value.of(self._constants.read_sparse(sparse, name_for(name)))

    def convert(self, operator: onnx.NodeProto, scope: Scope, outer: Attributes) -> None:
        """Adds the operator's outputs to `scope`. `outer` has the attributes of the function around it."""
        self._count += 1
        check_operator_count(self._count)
        attributes = {
            text(each.name): outer[text(each.ref_attr_name)] if each.ref_attr_name else each
            for each in operator.attribute
            if not each.ref_attr_name or text(each.ref_attr_name) in outer
        }
        names, inputs = names_of(operator.output), [scope.get(name) for name in names_of(operator.input)]
        kind = text(operator.op_type)
        if not kind or not any(names):
            raise DamagedFile(f"operator {self._graph.source} has no type or no output")
        call = OnnxCall(
            kind, inputs, len(names), attributes, self._opset, self._graph, self._constants, self._makers
        )
        outputs = self._inlined(operator, call, scope, outer) or self._converted(operator, call, scope)
        if any(names[len(outputs) :]):
            raise DamagedFile(f"operator {self._graph.source} has more outputs than its body gives")
        for name, value in zip(names, outputs, strict=False):
            self._makers.setdefault(value, call)
            if name:
                scope[name] = value

    def _inlined(
        self, operator: onnx.NodeProto, call: OnnxCall, scope: Scope, outer: Attributes
    ) -> list[Value]:
        if function := self._functions.get((operator.domain, operator.op_type, operator.overload)):
            parameters = names_of(function.input)
            inner = {name: value for name, value in zip(parameters, call.inputs, strict=False) if value}
            attributes = {text(each.name): each for each in function.attribute_proto} | dict(call.attributes)
            return self._body(function.node, names_of(function.output), inner, attributes, parameters)
        condition = call.optional(0) if call.type == "If" else None
        if condition and condition.is_constant and condition.size == 1:
            branch = call.attributes.get("then_branch" if condition.array.item() else "else_branch")
            if branch:
                outputs = [text(entry.name) for entry in branch.g.output]
                return self._body(branch.g.node, outputs, ChainMap({}, scope), outer, constants=branch.g)
        return []

    def _body(
        self,
        operators: Sequence[onnx.NodeProto],
        outputs: Sequence[str],
        scope: Scope,
        attributes: Attributes,
        optional: Sequence[str] = (),
        constants: onnx.GraphProto | None = None,
    ) -> list[Value]:
        self._depth += 1
        if self._depth > _MAX_DEPTH:
            raise DamagedFile("its functions call each other in a cycle")
        if constants:
            self.add_constants(constants, scope)
        for index in run_order(operators, {*optional, *scope}):
            self.convert(operators[index], scope, attributes)
        self._depth -= 1
        if not all(name in scope for name in outputs):
            raise DamagedFile(f"the body of operator {self._graph.source} does not compute its outputs")
        return [scope[name] for name in outputs]

    def _converted(self, operator: onnx.NodeProto, call: OnnxCall, scope: Scope) -> Sequence[Value]:
        is_standard, problem = operator.domain in STANDARD_DOMAINS, None
        converter = CONVERTERS.get(call.type) if is_standard or operator.domain == _RUNTIME_DOMAIN else None
        if converter and not any(value and value.open_type for value in call.inputs):
            try:
                with np.errstate(all="ignore"):
                    result = converter(call)
                outputs = [result] if isinstance(result, Value) else result
                if any(operator.output[len(outputs) :]):
                    raise Unconvertible(f"npuviz computes only {len(outputs)} of its outputs.")
                return outputs
            except DamagedFile:
                raise
            except NpuvizError as error:
                problem = str(error)
            except _MISFITS:
                problem = "Its attributes do not fit its inputs."
        is_known = is_standard and onnx.defs.has(call.type, self._opset)
        return (is_known and folded(call)) or self._opaque(operator, call, scope, is_known, problem)

    def _opaque(
        self, operator: onnx.NodeProto, call: OnnxCall, scope: Scope, is_known: bool, problem: str | None
    ) -> list[Value]:
        captured = {name: scope[name] for name in captured_names(operator) if name in scope}
        declared = [None if self._depth else self._declared.get(name) for name in names_of(operator.output)]
        inferred: Sequence[onnx.TypeProto | None] = [None] * len(declared)
        try:
            if is_known:
                inferred = inferred_types(call, captured)
        except Inconsistent as error:
            # After an assumed shape, the fault may well be the assumption's.
            if not self.assumed:
                raise self._refusal(call, problem or f"{str(error).rstrip('.')}.") from None
        if problem and self._inputs.resized and call.type == "Reshape":
            raise self._refusal(call, problem)
        op = ops.Opaque(call.type, custom=not is_known)
        offers = list(zip(inferred, declared, strict=True))
        outputs, assumed = opaque_outputs(call, op, list(captured.values()), offers, self._inputs.symbols)
        if assumed:
            self.assumed.add(self._graph.nodes[-1])
        if problem:
            self.problems[self._graph.nodes[-1]] = problem
        return outputs

    def _refusal(self, call: OnnxCall, problem: str) -> NpuvizError:
        advice = "Check the input sizes, or export the model again"
        if self._inputs.resized:
            advice = "The file fixes its input size, so export it again with the size that you want"
        return NpuvizError(f"Operator {self._graph.source} ({call.type}) is not valid. {problem} {advice}.")
