"""Layers with weights or windows."""

import math

from benchmarks.rockchip.cases.drawing import CHANNELS, SIDES, kind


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
    channels, kernel = case.pick(CHANNELS), case.pick((1, 3, 5, 9))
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
        case.pick(("GlobalAveragePool", "GlobalMaxPool")), case.image(side=case.pick((*SIDES, 80)))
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
