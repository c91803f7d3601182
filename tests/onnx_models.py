"""ONNX models made for tests, and what onnxruntime computes for them."""

import logging
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import onnxruntime
from onnxruntime import quantization

onnxruntime.set_default_logger_severity(3)

LIGHT_MODELS = Path(onnx.__file__).parent / "backend/test/data/light"


def model(inputs, body, opset=13, outputs="y", functions="", **constants):
    """From ONNX's text syntax. A tuple among `constants` is the shape of seeded weights."""
    header = f'<ir_version: 10, opset_import: ["": {opset}, "com.microsoft": 1, "local": 1]>'
    parsed = onnx.parser.parse_model(f"{header} test ({inputs}) => ({outputs}) {{ {body} }} {functions}")
    generator = np.random.default_rng(0)
    for name, values in constants.items():
        if isinstance(values, tuple):
            values = generator.normal(0, 1 / np.sqrt(np.prod(values[1:])), values)
        array = np.asarray(values)
        array = array.astype(np.float32) if array.dtype == np.float64 else array
        parsed.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    return parsed


def session(proto):
    """With no optimisation, so that each operator runs as the file has it."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    # Without this, x86 processors that lack VNNI saturate sums of uint8 times int8.
    options.add_session_config_entry("session.x64quantprecision", "1")
    return onnxruntime.InferenceSession(proto.SerializeToString(), options, ["CPUExecutionProvider"])


def every_value(proto, feeds):
    """By name, with the inputs."""
    exposed = onnx.ModelProto()
    exposed.CopyFrom(proto)
    del exposed.graph.output[:]
    names = [name for node in proto.graph.node for name in node.output if name]
    exposed.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    return feeds | dict(zip(names, session(exposed).run(names, feeds), strict=True))


def random_feeds(graph, seed=0):
    generator = np.random.default_rng(seed)
    return {
        tensor.name: (
            generator.uniform(-1, 1, tensor.shape)
            if tensor.is_float
            else generator.integers(0, 4, tensor.shape)
        ).astype(tensor.dtype)
        for tensor in graph.inputs
    }


class _Calibration(quantization.CalibrationDataReader):
    def __init__(self, feeds):
        self._feeds = iter([feeds])

    def get_next(self):
        return next(self._feeds, None)


def quantised(proto, feeds, folder, form, activations="QInt8", weights="QInt8", **options):
    """A copy made by onnxruntime. `form` is "QDQ" or "QOperator"."""
    source, target = folder / "float.onnx", folder / "quantised.onnx"
    onnx.save(proto, source)
    logging.disable(logging.WARNING)
    try:
        quantization.quantize_static(
            source,
            target,
            _Calibration(feeds),
            quant_format=quantization.QuantFormat[form],
            activation_type=quantization.QuantType[activations],
            weight_type=quantization.QuantType[weights],
            **options,
        )
    finally:
        logging.disable(logging.NOTSET)
    return onnx.load(target)
