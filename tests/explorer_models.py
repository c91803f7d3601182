"""Small models with something for every view of the explorer."""

from functools import cache

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

import npuviz as nv

TARGET = "ethos-u55-128"
MARKUP = '<img src=x onerror="window.hacked=1">'
AWKWARD_NAMES = (MARKUP, "</script><b>'a'\"b\"", "$x^2$ and $\\frac{", "卷积/свёртка/طبقة", "=1+1")
POOL = 4
"""The operator that an Ethos-U55 leaves on the CPU for its stride, and an Ethos-U85 runs."""


@cache
def small_model(name="small", tensor_names=(None,) * 5):
    """Its wide inner tensors make cascades worth while."""
    first, *inner, last = tensor_names
    builder = nv.GraphBuilder(name)
    x = builder.input((1, 48, 48, 3), name=first or "image")
    for tensor_name in inner:
        x = builder.conv2d(x, 16, 3, activation="relu", name=tensor_name)
    x = builder.conv2d(x, 4, 3, stride=2)
    x = builder.max_pool(x, 12, stride=4, padding="same", name=last)
    return builder.build(builder.conv2d(x, 8, 1))


def save_dynamic_onnx(folder):
    """A convolution over any height and width, with its weights in a file of their own. Gives both paths."""
    image = helper.make_tensor_value_info("image", TensorProto.FLOAT, [1, 3, "height", "width"])
    output = helper.make_tensor_value_info("maps", TensorProto.FLOAT, None)
    weights = numpy_helper.from_array(np.ones((4, 3, 3, 3), np.float32), "weights")
    convolution = helper.make_node("Conv", ["image", "weights"], ["maps"])
    model = helper.make_model(helper.make_graph([convolution], "dynamic", [image], [output], [weights]))
    (folder / "data").mkdir()
    onnx.save(
        model, folder / "dynamic.onnx", save_as_external_data=True, location="data/w.bin", size_threshold=0
    )
    return folder / "dynamic.onnx", folder / "data/w.bin"


def awkward_model():
    return small_model(f"</title></script>{MARKUP}", AWKWARD_NAMES)


@cache
def smallest_result():
    return nv.compile(small_model(), TARGET, optimise="size")


@cache
def in_place_result():
    builder = nv.GraphBuilder()
    image = builder.input((1, 48, 16, 16), name="image")
    return nv.compile(
        builder.build(builder.conv2d(builder.conv2d(image, 32, 3), 16, 3)), TARGET, optimise="size"
    )
