"""Small ONNX models of one operator or idiom each, drawn from a seed, on both sides of the limits."""

import math
import random

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

_CHANNELS = (3, 4, 6, 8, 12, 16, 16, 20, 24, 32, 32, 48, 64)
_SIDES = (7, 8, 10, 13, 14, 16, 16, 20, 28, 32, 40)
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
        height = side or self.pick(_SIDES)
        width = side or self.pick((height, height, self.pick(_SIDES)))
        self.shape = (batch, channels or self.pick(_CHANNELS), height, width)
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


# Layers


def _convolution(case, grouping):
    kernel = case.variant((1, 3, 3, 3, 5, 7, 9, 11, 16, 33))
    stride = case.pick((1, 1, 2, 2, 3, 4, 8, 16))
    dilation = case.pick((1, 1, 1, 2, 6, 18, 36)) if kernel == 3 else 1
    x = case.image(case.pick((8, 16, 32)), case.pick((36, 40, 48)), case.pick((1, 1, 1, 2)))
    channels, pad = case.shape[1], dilation * (kernel - 1) // 2
    groups = {"plain": 1, "grouped": case.pick((2, 4)), "depthwise": channels}[grouping]
    weights = case.weights(channels * case.pick((1, 1, 1, 2)), channels // groups, kernel, kernel)
    pads = [case.pick((0, pad)) if dilation == 1 else pad] * 4
    return case.add(
        "Conv", x, weights, strides=[stride] * 2, dilations=[dilation] * 2, pads=pads, group=groups
    )


@kind
def convolution(case):
    return _convolution(case, case.pick(("plain", "plain", "grouped")))


@kind
def depthwise(case):
    return _convolution(case, "depthwise")


@kind
def convolution_1d(case):
    channels, kernel = case.pick(_CHANNELS), case.pick((1, 3, 5, 9))
    x = case.tensor(1, channels, case.pick((32, 50, 128)))
    return case.add("Conv", x, case.weights(16, channels, kernel), pads=[kernel // 2] * 2)


@kind
def transposed_convolution(case):
    x, stride = case.image(side=case.pick((7, 8, 16))), case.variant((1, 2, 2, 2, 3, 4, 8))
    kernel, channels = case.pick((stride, 2 * stride, 3)), case.shape[1]
    groups = case.pick((1, 1, 1, channels))
    weights = case.weights(channels, 16 if groups == 1 else 1, kernel, kernel)
    pads = [max(kernel - stride, 0) // 2] * 4
    return case.add("ConvTranspose", x, weights, strides=[stride] * 2, pads=pads, group=groups)


def _pool(case, name, **attributes):
    kernel = case.variant((2, 2, 3, 3, 3, 5, 7, 8, 9, 13))
    x = case.image(side=case.pick((14, 16, 20, 27, 32)), batch=case.pick((1, 1, 1, 2)))
    stride, pad = case.pick((1, 2, 2, kernel)), case.pick((0, (kernel - 1) // 2))
    geometry = {"kernel_shape": [kernel] * 2, "strides": [stride] * 2, "pads": [pad] * 4}
    return case.add(name, x, ceil_mode=int(stride == 2 and case.pick((0, 0, 1))), **geometry, **attributes)


@kind
def max_pool(case):
    return _pool(case, "MaxPool")


@kind
def average_pool(case):
    return _pool(case, "AveragePool", count_include_pad=case.pick((0, 1)))


@kind
def global_pool(case):
    return case.add(
        case.pick(("GlobalAveragePool", "GlobalMaxPool")), case.image(side=case.pick((*_SIDES, 80)))
    )


@kind
def classifier(case):
    x = case.image(side=case.pick((1, 4, 7)))
    flat, classes = case.add("Flatten", x), case.pick((2, 10, 100))
    return case.add(
        "Gemm", flat, case.weights(classes, math.prod(case.shape)), case.positive(classes), transB=1
    )


@kind
def linear(case):
    x, columns = case.pick((case.tokens, case.tokens, case.image))(), case.pick((10, 32, 64))
    return case.add(
        "Add", case.add("MatMul", x, case.weights(case.shape[-1], columns)), case.positive(columns)
    )


@kind
def matrix_product(case):
    batches = case.pick(((), (1,), (1, 2), (1, 4)))
    rows, inner, columns = (case.pick((10, 16, 32, 49, 64)) for _ in range(3))
    return case.add("MatMul", case.tensor(*batches, rows, inner), case.tensor(*batches, inner, columns))


@kind
def recurrent(case):
    name, gates = case.pick((("LSTM", 4), ("GRU", 3)))
    inputs, hidden = case.pick((16, 20, 32)), case.pick((16, 32))
    weights = case.weights(1, gates * hidden, inputs), case.weights(1, gates * hidden, hidden)
    case.convolves_after = False
    return case.add(name, case.tensor(case.pick((4, 10)), 1, inputs), *weights, hidden_size=hidden)


# Element by element


@kind
def activation(case):
    names = (
        "Relu",
        "LeakyRelu",
        "Sigmoid",
        "Tanh",
        "HardSigmoid",
        "HardSwish",
        "Elu",
        "Softplus",
        "PRelu",
        "Clip",
    )
    x, name = case.image(), case.variant(names)
    if name == "Clip":
        return case.add(name, x, *map(case.constant, case.pick(((0, 6), (-1, 1), (-0.5, 0.7)))))
    return case.add(name, x, *([case.weights(case.shape[1], 1, 1)] if name == "PRelu" else []))


@kind
def gated_activation(case):
    x, add, number = case.image(), case.add, case.constant
    name = case.variant(("swish", "mish", "gelu", "tanh gelu", "hard swish"))
    if name == "swish":
        return add("Mul", x, add("Sigmoid", x))
    if name == "mish":
        return add("Mul", x, add("Tanh", add("Softplus", x)))
    if name == "hard swish":
        return add(
            "Div", add("Mul", x, add("Clip", add("Add", x, number(3)), number(0), number(6))), number(6)
        )
    if name == "gelu":
        gate = add("Erf", add("Div", x, number(math.sqrt(2))))
        return add("Mul", add("Mul", x, add("Add", gate, number(1))), number(0.5))
    cubic = add("Add", x, add("Mul", add("Pow", x, number(3)), number(0.044715)))
    gate = add("Tanh", add("Mul", cubic, number(math.sqrt(2 / math.pi))))
    return add("Mul", add("Mul", x, number(0.5)), add("Add", gate, number(1)))


@kind
def function(case):
    name = case.variant(("Abs", "Neg", "Exp", "Log", "Sqrt", "Reciprocal", "Erf", "Sin", "Floor"))
    x = case.image()
    return case.add(name, case.add("Sigmoid", x) if name in ("Log", "Sqrt", "Reciprocal") else x)


@kind
def power(case):
    x, exponent = case.image(), case.variant((2, 2, 3, 0.5, -0.5, 1.5, 4))
    return case.add("Pow", case.add("Sigmoid", x) if exponent % 1 else x, case.constant(exponent))


def _binary(case, name):
    case.batches = 0.1
    x = case.image()
    _, channels, height, width = case.shape
    shape = case.pick(
        (case.shape, case.shape, (1, channels, 1, 1), (1, 1, height, width), (1, 1, 1, width), ())
    )
    if not shape or case.random.random() < 0.4:
        return case.add(name, x, case.positive(*shape))
    other = case.tensor(*shape)
    return case.add(name, x, case.add("Sigmoid", other) if name == "Div" else other)


@kind
def arithmetic(case):
    return _binary(case, case.variant(("Add", "Mul", "Sub", "Sub", "Div")))


@kind
def extremum(case):
    return _binary(case, case.variant(("Max", "Min")))


@kind
def selection(case):
    x = case.image()
    mask = case.add(case.pick(("Greater", "Less")), x, case.constant(0.25))
    return case.add("Where", mask, x, case.tensor(*case.shape))


# Reductions and normalisations


@kind
def reduction(case):
    name = case.variant(
        ("ReduceMean", "ReduceMean", "ReduceSum", "ReduceSum", "ReduceMax", "ReduceMin", "ReduceL2")
    )
    x, axes = case.image(), case.pick(([1], [1], [2, 3], [2, 3], [2], [3]))
    keep = case.pick((1, 1, 0))
    if name == "ReduceSum":
        return case.add(name, x, case.integers(axes), keepdims=keep)
    return case.add(name, x, axes=axes, keepdims=keep)


@kind
def arg_max(case):
    return case.add("ArgMax", case.image(), axis=1)


@kind
def softmax(case):
    form = case.variant(("scores", "tokens", "image", "image"))
    if form == "scores":
        return case.add("Softmax", case.tensor(1, case.pick((2, 10, 1000))), axis=1)
    if form == "tokens":
        return case.add("Softmax", case.tokens(), axis=-1)
    return case.add("Softmax", case.image(), axis=case.pick((1, 1, 2, 3)))


@kind
def layer_norm(case):
    x, add = case.pick((case.tokens, case.tokens, case.image))(), case.add
    scale, shift = case.positive(case.shape[-1]), case.positive(case.shape[-1])
    if case.pick((True, False)):
        return add("LayerNormalization", x, scale, shift, axis=-1, epsilon=1e-5)
    centred = add("Sub", x, add("ReduceMean", x, axes=[-1]))
    variance = add("ReduceMean", add("Pow", centred, case.constant(2)), axes=[-1])
    normal = add("Div", centred, add("Sqrt", add("Add", variance, case.constant(1e-5))))
    return add("Add", add("Mul", normal, scale), shift)


@kind
def other_norm(case):
    x, name = (
        case.image(),
        case.variant(("BatchNormalization", "InstanceNormalization", "LRN", "LpNormalization")),
    )
    count = {"BatchNormalization": 4, "InstanceNormalization": 2}.get(name, 0)
    attributes = {"LRN": {"size": 5}, "LpNormalization": {"axis": 1}}.get(name, {})
    return case.add(name, x, *(case.positive(case.shape[1]) for _ in range(count)), **attributes)


# Movement


@kind
def concatenation(case):
    first, axis = case.image(), case.pick((1, 1, 1, 2, 3))
    shape = list(case.shape)
    shape[axis] = case.pick((3, 5, 8, 12, 16))
    return case.add("Concat", first, case.tensor(*shape), axis=axis)


@kind
def split(case):
    x, axis = case.image(), case.pick((1, 1, 1, 2, 3))
    cut = case.pick((case.shape[axis] // 2, case.random.randrange(1, case.shape[axis])))
    return case.add("Split", x, case.integers([cut, case.shape[axis] - cut]), axis=axis, outputs=2)


@kind
def slicing(case):
    x, axis = case.image(), case.pick((1, 1, 2, 3))
    start, step = case.random.randrange(case.shape[axis] // 2), case.pick((1, 1, 1, 2))
    end = case.random.randrange(start + 2, case.shape[axis] + 1)
    return case.add("Slice", x, *(case.integers([number]) for number in (start, end, axis, step)))


@kind
def channel_padding(case):
    before, after = case.variant((0, 0, 0, 3, 8, 4)), case.pick((0, 3, 4, 8, 16))
    return case.add("Pad", case.image(), case.integers([0, before, 0, 0, 0, after or 5 * (not before), 0, 0]))


@kind
def padding(case):
    case.batches = 0.2
    x, amount = case.image(), case.pick((1, 2, 3, 4))
    mode = case.variant(("constant", "constant", "reflect", "reflect", "edge"))
    fill = [case.constant(case.pick((0, 0.5)))] if mode == "constant" else []
    return case.add("Pad", x, case.integers([0, 0, amount, amount] * 2), *fill, mode=mode)


@kind
def resize(case):
    case.batches = 0.1
    x, mode = case.image(side=case.pick((1, 4, 8, 8, 10, 16, 20))), case.pick(("nearest", "linear", "linear"))
    side = max(int(case.shape[2] * case.variant((2, 2, 2, 3, 4, 8, 16, 0.5, 0.25, 1.5))), 2)
    transformations = ("half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric")
    attributes = {"coordinate_transformation_mode": case.pick(transformations)}
    if mode == "nearest":
        attributes = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    return case.add(
        "Resize", x, "", "", case.integers([*case.shape[:2], side, side]), mode=mode, **attributes
    )


@kind
def transpose(case):
    if case.random.random() < 0.25:
        return case.add("Transpose", case.tokens(), perm=[0, 2, 1])
    orders = ([0, 2, 3, 1], [0, 2, 3, 1], [0, 3, 1, 2], [0, 1, 3, 2], [0, 2, 1, 3], [0, 3, 2, 1])
    return case.add("Transpose", case.image(), perm=case.variant(orders))


@kind
def reshape(case):
    x = case.image(case.pick((4, 8, 12, 16, 32, 64)), case.pick((8, 10, 14, 16, 20)))
    _, channels, height, width = case.shape
    shapes = (
        (1, channels, 1, -1),
        (1, channels, height // 2, -1),
        (1, channels, -1),
        (1, channels // 2, -1, width),
        (1, channels * 2, -1, width),
        (1, 4, channels // 4, -1),
        (1, -1, 1, 1),
        (1, -1),
    )
    return case.add("Reshape", x, case.integers(case.variant(shapes)))


@kind
def channel_shuffle(case):
    x, groups = case.image(case.pick((16, 24, 32, 48))), case.pick((2, 4))
    _, channels, *sides = case.shape
    parts = case.add("Reshape", x, case.integers([1, groups, channels // groups, *sides]))
    return case.add("Reshape", case.add("Transpose", parts, perm=[0, 2, 1, 3, 4]), case.integers(case.shape))


@kind
def detection_head(case):
    x = case.image(case.pick((8, 12, 16, 24)))
    case.convolves_after = False
    return case.add("Reshape", case.add("Transpose", x, perm=[0, 2, 3, 1]), case.integers([1, -1, 4]))


@kind
def pixel_shuffle(case):
    block = case.pick((2, 2, 3, 4))
    if case.pick((True, False)):
        return case.add("SpaceToDepth", case.image(side=block * case.pick((4, 8))), blocksize=block)
    x = case.image(block * block * case.pick((1, 3, 4, 8)))
    return case.add("DepthToSpace", x, blocksize=block, mode=case.pick(("DCR", "CRD")))


@kind
def gather(case):
    x, axis = case.image(), case.pick((1, 1, 2, 3))
    indices = [case.random.randrange(case.shape[axis]) for _ in range(case.pick((1, 3, 4, 8)))]
    return case.add("Gather", x, case.integers(indices), axis=axis)


@kind
def repetition(case):
    channels, side = case.pick(_CHANNELS), case.pick(_SIDES)
    if case.pick((True, False)):
        return case.add(
            "Tile", case.image(), case.integers(case.pick(([1, 2, 1, 1], [1, 1, 2, 2], [1, 1, 1, 3])))
        )
    shape = case.pick(((1, channels, 1, 1), (1, 1, side, side), (1, channels, 1, side)))
    return case.add("Expand", case.tensor(*shape), case.integers([1, channels, side, side]))


@kind
def large_head(case):
    """The sizes that detectors and segmenters have at their outputs."""
    form, side = (
        case.variant(("last", "first", "swap", "anchors", "scores", "grid")),
        case.pick((40, 80, 96, 160)),
    )
    if form == "anchors":
        return case.add(
            "Transpose", case.tensor(1, case.pick((6, 84)), case.pick((2100, 8400))), perm=[0, 2, 1]
        )
    if form == "scores":
        return case.add("Softmax", case.tensor(1, case.pick((4200, 16800)), 2), axis=2)
    if form == "grid":
        parts = case.add("Reshape", case.image(18, side), case.integers([1, 3, 6, side, side]))
        return case.add("Transpose", parts, perm=[0, 1, 3, 4, 2])
    order = {"last": [0, 2, 3, 1], "first": [0, 3, 1, 2], "swap": [0, 1, 3, 2]}[form]
    return case.add("Transpose", case.image(case.pick((4, 16)), side), perm=order)


@kind
def attention(case):
    x, heads, add = case.tokens(), case.pick((2, 4)), case.add
    _, length, width = case.shape
    apart = case.integers([1, length, heads, width // heads])
    query, key, value = (
        add("Transpose", add("Reshape", add("MatMul", x, case.weights(width, width)), apart), perm=order)
        for order in ([0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3])
    )
    scores = add("Softmax", add("Div", add("MatMul", query, key), case.constant(4)), axis=-1)
    joined = add("Transpose", add("MatMul", scores, value), perm=[0, 2, 1, 3])
    return add("MatMul", add("Reshape", joined, case.integers(case.shape)), case.weights(width, width))


@kind
def pyramid_pool(case):
    """YOLO's SPP, and the large pools of PSPNet."""
    x, kernel = case.image(side=case.pick((20, 32, 40))), case.variant((5, 9, 13, 10, 16))
    stride, pad = (1, kernel // 2) if kernel % 2 else (kernel, 0)
    name = case.pick(("MaxPool", "MaxPool", "AveragePool"))
    counting = {"count_include_pad": 1} if name == "AveragePool" else {}
    return case.add(name, x, kernel_shape=[kernel] * 2, strides=[stride] * 2, pads=[pad] * 4, **counting)


@kind
def focus(case):
    """The four strided slices that start YOLOv5 and YOLOX."""
    x, numbers = case.image(case.pick((3, 3, 8)), case.pick((16, 32))), case.integers

    def every_other(tensor, start, axis):
        return case.add("Slice", tensor, numbers([start]), numbers([2**31]), numbers([axis]), numbers([2]))

    parts = [every_other(every_other(x, row, 2), column, 3) for column in (0, 1) for row in (0, 1)]
    return case.add("Conv", case.add("Concat", *parts, axis=1), case.weights(16, 4 * case.shape[1], 3, 3))
