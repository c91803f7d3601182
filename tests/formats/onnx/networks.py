"""Small networks written as PyTorch and tf2onnx export them."""

import numpy as np

from tests.onnx_models import model


def yolo():
    """SiLU, a channel split, pooling, upsampling, and the box head that reshapes to rank 3."""
    body = """
        c0 = Conv<pads=[1,1,1,1], strides=[2,2]>(x, w0, b0)  s0 = Sigmoid(c0)  a0 = Mul(c0, s0)
        left, right = Split<axis=1>(a0)
        c1 = Conv<pads=[1,1,1,1]>(right, w1)  s1 = Sigmoid(c1)  a1 = Mul(c1, s1)  sum = Add(right, a1)
        joined = Concat<axis=1>(left, right, sum)
        c2 = Conv<pads=[1,1,1,1], strides=[2,2]>(joined, w2)
        pooled = MaxPool<kernel_shape=[5,5], pads=[2,2,2,2]>(c2)
        up = Resize<coordinate_transformation_mode="asymmetric", nearest_mode="floor">(pooled, "", twice)
        merged = Concat<axis=1>(up, a0)
        fine = Conv(merged, w3)  coarse = Conv(pooled, w4)
        f = Reshape(fine, rows)  c = Reshape(coarse, rows)  anchors = Concat<axis=2>(f, c)
        boxes, classes = Split<axis=1>(anchors, parts)
        bins = Reshape(boxes, sides)  turned = Transpose<perm=[0,2,1,3]>(bins)  odds = Softmax<axis=1>(turned)
        means = Conv(odds, w5)  distances = Reshape(means, four)  scaled = Mul(distances, strides)
        scores = Sigmoid(classes)  y = Concat<axis=1>(scaled, scores)
    """
    weights = {"w0": (16, 3, 3, 3), "b0": (16,), "w1": (8, 8, 3, 3), "w2": (16, 24, 3, 3)}
    weights |= {"w3": (35, 32, 1, 1), "w4": (35, 16, 1, 1), "w5": (1, 8, 1, 1), "strides": (1, 320)}
    sizes = {"rows": [1, 35, -1], "parts": [32, 3], "sides": [1, 4, 8, -1], "four": [1, 4, -1]}
    return model(
        "float[N,3,32,32] x", body, outputs="float[N,7,320] y", twice=[1, 1, 2, 2.0], **weights, **sizes
    )


def mobilenet():
    """ReLU6, hard swish in two operators, and squeeze-and-excite."""
    body = """
        c0 = Conv<pads=[1,1,1,1], strides=[2,2]>(x, w0, b)  a0 = Clip(c0, zero, six)
        c1 = Conv<pads=[2,2,2,2], group=16>(a0, w1, b)
        gate = HardSigmoid<alpha=0.16666667>(c1)  a1 = Mul(c1, gate)
        mean = GlobalAveragePool(a1)  c2 = Conv(mean, w2)  a2 = Relu(c2)  c3 = Conv(a2, w3)
        share = HardSigmoid<alpha=0.16666667>(c3)  excited = Mul(share, a1)
        c4 = Conv(excited, w4)  sum = Add(c4, a0)
        pooled = GlobalAveragePool(sum)  flat = Flatten(pooled)  y = Gemm<transB=1>(flat, w5, b5)
    """
    weights = {"w0": (16, 3, 3, 3), "b": (16,), "w1": (16, 1, 5, 5), "w2": (8, 16, 1, 1), "w3": (16, 8, 1, 1)}
    weights |= {"w4": (16, 16, 1, 1), "w5": (10, 16), "b5": (10,)}
    return model("float[N,3,32,32] x", body, outputs="float[N,10] y", zero=0.0, six=6.0, **weights)


def resnet():
    """Batch norm left unfolded, and an image flattened by its own batch size."""
    body = """
        c0 = Conv<pads=[3,3,3,3], strides=[2,2]>(x, w0)  n0 = BatchNormalization(c0, g, b, b, v)
        a0 = Relu(n0)
        p0 = MaxPool<kernel_shape=[3,3], pads=[1,1,1,1], strides=[2,2]>(a0)
        c1 = Conv<pads=[1,1,1,1]>(p0, w1)  sum = Add(c1, p0)  a1 = LeakyRelu<alpha=0.1>(sum)
        p1 = AveragePool<kernel_shape=[2,2], strides=[2,2]>(a1)
        shape = Shape(p1)  batch = Gather(shape, first)  batches = Unsqueeze(batch, axes)
        sizes = Concat<axis=0>(batches, rest)  flat = Reshape(p1, sizes)
        logits = Gemm<transB=1>(flat, w2, b2)  y = Softmax(logits)
    """
    weights = {"w0": (8, 3, 7, 7), "g": (8,), "b": (8,), "w1": (8, 8, 3, 3), "w2": (10, 128), "b2": (10,)}
    constants = {"v": np.linspace(0.5, 2, 8), "first": 0, "axes": [0], "rest": [-1]}
    return model("float[N,3,32,32] x", body, outputs="float[N,10] y", **weights, **constants)


def unet():
    body = """
        c0 = Conv<pads=[1,1,1,1]>(x, w0)  a0 = Relu(c0)  down = MaxPool<kernel_shape=[2,2], strides=[2,2]>(a0)
        c1 = Conv<pads=[1,1,1,1]>(down, w1)  a1 = Relu(c1)
        learnt = ConvTranspose<strides=[2,2]>(a1, w2, b2)
        blended = Resize<mode="linear", coordinate_transformation_mode="pytorch_half_pixel">(a1, "", twice)
        joined = Concat<axis=1>(a0, learnt, blended)  c3 = Conv(joined, w3)  y = Sigmoid(c3)
    """
    weights = {"w0": (8, 1, 3, 3), "w1": (16, 8, 3, 3), "w2": (16, 8, 2, 2), "b2": (8,), "w3": (2, 32, 1, 1)}
    return model("float[N,1,16,16] x", body, outputs="float[N,2,16,16] y", twice=[1, 1, 2, 2.0], **weights)


def transformer():
    """Patches, a class token, attention, layer norm, and GELU in five operators."""
    body = """
        patches = Conv<strides=[4,4]>(x, w0)  flat = Reshape(patches, rows)
        tokens = Transpose<perm=[0,2,1]>(flat)
        all = Concat<axis=1>(token, tokens)  placed = Add(all, places)  n = LayerNormalization(placed, g, b)
        qkv = MatMul(n, w1)  heads = Reshape(qkv, split)  apart = Transpose<perm=[2,0,3,1,4]>(heads)
        q = Gather(apart, i0)  k = Gather(apart, i1)  v = Gather(apart, i2)  kt = Transpose<perm=[0,1,3,2]>(k)
        scores = MatMul(q, kt)  scaled = Mul(scores, half)  odds = Softmax(scaled)  mixed = MatMul(odds, v)
        back = Transpose<perm=[0,2,1,3]>(mixed)  merged = Reshape(back, whole)  sum = Add(merged, placed)
        product = MatMul(sum, w2)  h = Add(b, product)
        quotient = Div(h, root)  erf = Erf(quotient)  gate = Add(erf, one)  gated = Mul(h, gate)
        gelu = Mul(gated, half)  y = Gather<axis=1>(gelu, i0)
    """
    weights = {"w0": (16, 3, 4, 4), "token": (1, 1, 16), "places": (1, 17, 16), "g": (16,), "b": (16,)}
    weights |= {"w1": (16, 48), "w2": (16, 16), "half": 0.5, "root": 2**0.5, "one": 1.0}
    sizes = {"rows": [0, 16, -1], "split": [1, 17, 3, 2, 8], "whole": [1, 17, 16], "i0": 0, "i1": 1, "i2": 2}
    return model("float[1,3,16,16] x", body, 17, outputs="float[1,16] y", **weights, **sizes)


def from_tensorflow():
    """NHWC at both ends, with a transpose on each side of every convolution."""
    body = """
        t0 = Transpose<perm=[0,3,1,2]>(x)  c0 = Conv<pads=[0,0,1,1], strides=[2,2]>(t0, w0)
        t1 = Transpose<perm=[0,2,3,1]>(c0)  biased = Add(t1, b)  a = Relu(biased)  padded = Pad(a, border)
        t2 = Transpose<perm=[0,3,1,2]>(padded)  c1 = Conv<group=8>(t2, w1)  y = Transpose<perm=[0,2,3,1]>(c1)
    """
    constants = {"w0": (8, 3, 3, 3), "b": (8,), "w1": (8, 1, 3, 3), "border": [0, 1, 1, 0, 0, 1, 1, 0]}
    return model("float[unk,16,16,3] x", body, outputs="float[unk,8,8,8] y", **constants)


def keyword_spotter():
    """Convolutions over one axis."""
    body = """
        c0 = Conv<pads=[1,1]>(x, w0)  a0 = Relu(c0)  c1 = Conv<pads=[4,0], dilations=[2]>(a0, w1)
        sum = Add(c1, a0)
        mean = ReduceMean<axes=[2], keepdims=0>(sum)  y = MatMul(mean, w2)
    """
    return model("float[1,10,24] x", body, outputs="float[1,4] y", w0=(8, 10, 3), w1=(8, 8, 3), w2=(8, 4))


NETWORKS = (yolo, mobilenet, resnet, unet, transformer, from_tensorflow, keyword_spotter)
