"""What every kind of case is made with."""

import math
import random

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

CHANNELS = (3, 4, 6, 8, 12, 16, 16, 20, 24, 32, 32, 48, 64)
SIDES = (7, 8, 10, 13, 14, 16, 16, 20, 28, 32, 40)
KINDS = {}


class Case:
    """A model in the making. `x` is the tensor that the operator under test reads, and `shape` its shape."""

    def __init__(self, name, seed):
        self.random, self._seed = random.Random(f"{name} {seed}"), seed
        self.pick = self.random.choice
        self.nodes, self.inputs, self.constants = [], [], []
        self._numbers = np.random.default_rng(self.random.getrandbits(32))
        self.convolves_before, self.convolves_after = self.random.random() < 0.65, self.random.random() < 0.55
        self.batches = 0.0
        """The chance that an image has a batch of 2."""

    def variant(self, choices):
        """Successive seeds take the choices in turn."""
        return choices[self._seed % len(choices)]

    def constant(self, values, dtype=np.float32):
        self.constants.append(numpy_helper.from_array(np.asarray(values, dtype), f"c{len(self.constants)}"))
        return self.constants[-1].name

    def integers(self, values):
        return self.constant(values, np.int64)

    def weights(self, *shape):
        return self.constant(self._numbers.normal(0, 1 / math.sqrt(math.prod(shape[1:])), shape))

    def positive(self, *shape):
        return self.constant(self._numbers.uniform(0.5, 1.5, shape))

    def add(self, kind, *inputs, outputs=1, **attributes):
        name = f"{kind}_{len(self.nodes)}"
        results = [f"{name}_out{port}" for port in range(outputs)]
        self.nodes.append(helper.make_node(kind, inputs, results, name, **attributes))
        return results[0] if outputs == 1 else results

    def tensor(self, *shape):
        """An input of the model, or the result of a convolution on one."""
        name = f"input{len(self.inputs)}"
        self.inputs.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, shape))
        if self.convolves_before and len(shape) == 4:
            return self.add("Conv", name, self.weights(shape[1], shape[1], 1, 1))
        return name

    def image(self, channels=None, side=None, batch=None):
        batch = batch or (2 if self.random.random() < self.batches else 1)
        height = side or self.pick(SIDES)
        width = side or self.pick((height, height, self.pick(SIDES)))
        self.shape = (batch, channels or self.pick(CHANNELS), height, width)
        return self.tensor(*self.shape)

    def tokens(self):
        self.shape = (1, self.pick((8, 16, 20, 32, 49, 64)), self.pick((16, 24, 32, 64, 96)))
        return self.tensor(*self.shape)

    def model(self, outputs):
        graph = helper.make_graph(self.nodes, "case", self.inputs, [], self.constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        types = {
            each.name: each for each in onnx.shape_inference.infer_shapes(model, True, True).graph.value_info
        }
        model.graph.output.extend(types[name] for name in outputs)
        return model


def draw(kind, seed):
    case = Case(kind, seed)
    results = KINDS[kind](case)
    results = [results] if isinstance(results, str) else results
    if case.convolves_after:
        for position, output in enumerate(case.model(results).graph.output):
            tensor = output.type.tensor_type
            if len(tensor.shape.dim) == 4 and tensor.elem_type == TensorProto.FLOAT:
                weights = case.weights(8, tensor.shape.dim[1].dim_value, 1, 1)
                results[position] = case.add("Conv", output.name, weights)
    return case.model(results)


def kind(function):
    KINDS[function.__name__] = function
    return function
