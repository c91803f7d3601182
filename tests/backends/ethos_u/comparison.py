"""What an emulated stream writes, set beside the tensors of the original model."""

import multiprocessing
import os
from collections import defaultdict
from copy import deepcopy
from functools import cached_property
from typing import NamedTuple

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from tflite_micro.python.tflite_micro import runtime

from npuviz import formats
from tests.backends.ethos_u.vela_files import partitions, source_operators
from tests.formats.tflite.files import packed, unpacked
from tests.litert import random_inputs, reference_tensors

_RESHAPE = schema.BuiltinOperator.RESHAPE


class Original:
    """A source model, and what the reference kernels compute in it from seeded inputs."""

    def __init__(self, contents, inputs=None):
        self.contents, self.graph = contents, formats.read_model(contents)
        self.inputs = inputs or random_inputs(self.graph)
        self.given = {
            tensor.name: values for tensor, values in zip(self.graph.inputs, self.inputs, strict=True)
        }

    @cached_property
    def litert(self):
        return self.given | reference_tensors(self.contents, self.inputs)

    @cached_property
    def litert_with_float32_scales(self):
        """Vela multiplies a uint8 convolution's input and weight scales in float32, and LiteRT in float64.
        Here each such input is relabelled with the scale 1, and its weights take the float32 product."""
        model = unpacked(self.contents)
        main, operators = model.subgraphs[0], []
        model.operatorCodes.append(schema.OperatorCodeT())
        model.operatorCodes[-1].builtinCode = model.operatorCodes[-1].deprecatedBuiltinCode = _RESHAPE
        for node, operator in zip(self.graph.nodes, main.operators, strict=True):
            if node.type in ("CONV_2D", "DEPTHWISE_CONV_2D") and node.input().dtype == "uint8":
                data, weights = (deepcopy(main.tensors[index]) for index in operator.inputs[:2])
                weights.quantization.scale = weights.quantization.scale * data.quantization.scale
                data.name, data.quantization.scale = f"relabelled {len(operators)}", [1.0]
                reshape = schema.OperatorT()
                reshape.opcodeIndex, reshape.inputs = len(model.operatorCodes) - 1, operator.inputs[:1]
                reshape.builtinOptionsType = schema.BuiltinOptions.ReshapeOptions
                reshape.builtinOptions, reshape.outputs = schema.ReshapeOptionsT(), [len(main.tensors)]
                reshape.builtinOptions.newShape = data.shape
                operator.inputs = [len(main.tensors), len(main.tensors) + 1, *operator.inputs[2:]]
                main.tensors += data, weights
                operators.append(reshape)
            operators.append(operator)
        main.operators = operators
        return self.given | reference_tensors(packed(model), self.inputs)

    @cached_property
    def tflite_micro(self):
        """None if it refuses the model. It runs in a fork, because it refuses some by ending the process."""
        receiver, sender = multiprocessing.Pipe(duplex=False)

        def run():
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
            sender.send(self._micro_tensors())

        process = multiprocessing.get_context("fork").Process(target=run)
        process.start()
        sender.close()
        try:
            return self.given | receiver.recv()
        except EOFError:
            return None
        finally:
            process.join()

    def _micro_tensors(self):
        interpreter = runtime.Interpreter.from_bytes(
            self.contents,
            arena_size=4 * sum(tensor.nbytes for tensor in self.graph.tensors.values()) + (1 << 20),
            intrepreter_config=runtime.InterpreterConfig.kPreserveAllTensors,
        )
        for index, values in enumerate(self.inputs):
            interpreter.set_input(values, index)
        interpreter.invoke()
        return {
            tensor.name: interpreter.GetTensor(int(index), 0)["tensor_data"].copy()
            for node, operator in zip(
                self.graph.nodes, unpacked(self.contents).subgraphs[0].operators, strict=True
            )
            for tensor, index in zip(node.outputs, operator.outputs if node.outputs else (), strict=True)
            if tensor.dtype != "resource"
        }


class Outcome(NamedTuple):
    """Names of tensors."""

    equal: set
    different: dict
    """With the largest difference, or None for an inner tensor: its place in the stream is then unknown."""


def compare(original, reference, compiled, debug_database=None):
    """Each partition's outputs, and with Vela's debug database the inner tensors too."""
    streams = source_operators(debug_database) if debug_database else []
    written, errors, regions = defaultdict(list), {}, None
    joined = {node.output.name for node in original.graph.nodes if node.type == "CONCATENATION"}
    for number, partition in enumerate(partitions(compiled)):
        if any(port.name not in reference and port.initial is None for port in partition.inputs):
            continue
        regions = regions or partition.noisy_regions()
        sources = streams[number] if streams else {}

        def keep(index, values, sources=sources, instructions=partition.instructions):
            if values is not None and instructions[index].offset in sources:
                written[sources[instructions[index].offset]].append(values)

        # A partition may finish, in place, a concatenation that an earlier one began.
        begun = [port for port in partition.inputs if port.name in joined and errors.get(port.name)]
        given = reference | {port.name: port.view(regions[1]).copy() for port in begun}
        partition.run(given, keep, regions)
        for port in (*partition.outputs, *begun):
            if port.name in reference:
                values = port.view(regions[1]).astype(np.int64).ravel()
                errors[port.name] = np.abs(values - reference[port.name].ravel()).max(initial=0)
    different = {name: int(error) for name, error in errors.items() if error}
    outcome = Outcome(errors.keys() - different.keys(), different)
    _compare_inner(original.graph, reference, written, outcome)
    return outcome


def _compare_inner(graph, reference, written, outcome):
    """An operator's stripes must tile its output, or that of an operator which Vela fused into it."""
    consumers = defaultdict(list)
    for index, node in enumerate(graph.nodes):
        for tensor in node.runtime_inputs:
            consumers[tensor].append(index)
    for index, stripes in written.items():
        if index < 0:
            continue
        names, tensor = [], graph.nodes[index].outputs[0]
        while tensor.name in reference:
            names.append(tensor.name)
            if len(consumers[tensor]) != 1 or consumers[tensor][0] in written:
                break
            tensor = (
                graph.nodes[consumers[tensor][0]].outputs[0]
                if graph.nodes[consumers[tensor][0]].outputs
                else None
            )
            if tensor is None:
                break
        if not names or any(name in outcome.equal or name in outcome.different for name in names):
            continue
        if found := next((name for name in names if _tiles(stripes, reference[name])), None):
            outcome.equal.add(found)
        elif graph.nodes[index].type not in _REARRANGED:
            outcome.different[names[0]] = None


_REARRANGED = {
    *("CONCATENATION", "PAD", "PADV2", "SPLIT", "SPLIT_V", "SLICE", "STRIDED_SLICE", "PACK", "UNPACK"),
    *(
        "TRANSPOSE",
        "RESHAPE",
        "RESIZE_BILINEAR",
        "RESIZE_NEAREST_NEIGHBOR",
        "DEPTH_TO_SPACE",
        "TRANSPOSE_CONV",
    ),
}
"""Vela writes these in interleaved or scattered pieces. The operator that reads them checks them."""


def _tiles(stripes, tensor):
    """Whether stripes of whole rows, in slices of depth, cover the tensor with its values."""
    covered = np.zeros(tensor.size, bool)
    for stripe in stripes:
        height, width, depth = stripe.shape
        if stripe.dtype != tensor.dtype:
            continue
        if stripe.size == tensor.size and np.array_equal(stripe.ravel(), tensor.ravel()):
            return True
        for whole_depth in {depth, tensor.shape[-1] if tensor.ndim else 1}:
            if tensor.size % (width * whole_depth) or depth > whole_depth:
                continue
            whole, marks = tensor.reshape(-1, width, whole_depth), covered.reshape(-1, width, whole_depth)
            for first in range(0, whole_depth - depth + 1, 8):
                part = whole[: max(len(whole) - height + 1, 0), width // 2, first : first + depth]
                for top in np.flatnonzero((part == stripe[0, width // 2]).all(axis=1)):
                    box = slice(top, top + height), slice(None), slice(first, first + depth)
                    if not marks[box].all() and np.array_equal(whole[box], stripe):
                        marks[box] = True
    return covered.all()
