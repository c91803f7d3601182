"""What LiteRT's reference kernels compute, for tests to compare with."""

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from npuviz import formats
from tests.formats.tflite.files import packed, unpacked


def random_inputs(graph, seed=0):
    """Quantised inputs cover their type; other integers stay small, so that sums do not overflow."""
    generator = np.random.default_rng(seed)
    return [_random_values(tensor, generator) for tensor in graph.inputs]


def _random_values(tensor, generator):
    dtype = tensor.numpy_dtype
    if dtype.kind == "f":
        return generator.uniform(-1, 1, tensor.shape).astype(dtype)
    if dtype.kind == "b":
        return generator.integers(0, 2, tensor.shape).astype(dtype)
    limits = np.iinfo(dtype if dtype.itemsize <= 2 else f"{dtype.kind}2")
    return generator.integers(limits.min, limits.max, tensor.shape, dtype, endpoint=True)


def agrees(actual, expected, share=1e-4):
    """Integers bit for bit, and floats to a `share` of the largest."""
    if (actual.shape, actual.dtype) != (expected.shape, expected.dtype):
        return False
    if expected.dtype.kind != "f":
        return np.array_equal(actual, expected)
    tolerance = share * np.abs(expected[np.isfinite(expected)]).max(initial=1e-3)
    return np.allclose(actual, expected, rtol=0, atol=tolerance, equal_nan=True)


def reference_interpreter(model_bytes, keep_tensors=True):
    interpreter = Interpreter(
        model_content=model_bytes,
        experimental_op_resolver_type=OpResolverType.BUILTIN_REF,
        experimental_preserve_all_tensors=keep_tensors,
        num_threads=1,
    )
    interpreter.allocate_tensors()
    return interpreter


def reference_tensors(model_bytes, inputs):
    """Every tensor computed before the first custom operator, by the name that npuviz gives it."""
    return reference_runs(model_bytes, [inputs])[0]


def reference_runs(model_bytes, runs):
    """`reference_tensors` for each list of inputs in turn, with state kept from one run to the next."""
    model = _runnable_part(model_bytes)
    main = model.subgraphs[0]
    computed = [
        (tensor.name, int(index))
        for node, operator in zip(formats.read_model(model_bytes).nodes, main.operators, strict=False)
        for tensor, index in zip(node.outputs, operator.outputs if node.outputs else (), strict=True)
        if tensor.dtype != "resource"
    ]
    interpreter = reference_interpreter(packed(model))
    results = []
    for inputs in runs:
        for index, values in zip(main.inputs, inputs, strict=True):
            interpreter.set_tensor(int(index), values)
        interpreter.invoke()
        results.append({name: interpreter.get_tensor(index) for name, index in computed})
    return results


def _runnable_part(model_bytes):
    model = unpacked(model_bytes)
    main = model.subgraphs[0]
    is_custom = [model.operatorCodes[operator.opcodeIndex].customCode for operator in main.operators]
    if any(is_custom):
        main.operators = main.operators[: next(index for index, code in enumerate(is_custom) if code)]
        main.outputs, model.signatureDefs = [], None
    for tensor in main.tensors:
        # TFLite Micro takes a bias whose quantised axis is its weights'. LiteRT refuses it.
        if tensor.quantization and tensor.shape is not None and len(tensor.shape) == 1:
            tensor.quantization.quantizedDimension = 0
    return model
