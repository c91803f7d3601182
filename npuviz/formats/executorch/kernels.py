"""The ExecuTorch kernels that npuviz can compute: those that commonly stand between NPU delegates."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from npuviz.compiler import ops
from npuviz.compiler.ir import Array, Node, Quantisation, Tensor
from npuviz.frozen import frozen

_QUANTISED_NAMESPACES = ("quantized_decomposed", "cortex_m")
_ARITHMETIC = {"aten::add.out": np.add, "aten::sub.out": np.subtract, "aten::mul.out": np.multiply}
_COPIES = (
    *("aten::view_copy.out", "aten::clone.out", "aten::alias_copy.out", "executorch_prim::et_view.default"),
    *("aten::squeeze_copy.dims_out", "aten::squeeze_copy.dim_out", "aten::unsqueeze_copy.out"),
)


@frozen
class _Call(ops.Op):
    name: str

    @property
    def type(self) -> str:
        return self.name

    def work(self, node: Node) -> ops.Work:
        return ops.Work("elementwise")

    def kernel(self, node: Node) -> ops.Kernel:
        output = node.output
        return lambda inputs, region: [self.compute(*inputs).astype(output.numpy_dtype).reshape(output.shape)]

    def compute(self, *inputs: Array) -> Array:
        raise NotImplementedError


@frozen
class Quantise(_Call):
    quantisation: Quantisation
    limits: tuple[int, int]

    def compute(self, *inputs: Array) -> Array:
        # Unlike LiteRT, it multiplies by the reciprocal and rounds halves to even.
        steps = np.rint(inputs[0] * (np.float32(1) / np.float32(self.quantisation.scale)))
        return np.clip(steps + self.quantisation.zero_point, *self.limits)


@frozen
class Dequantise(_Call):
    quantisation: Quantisation

    def compute(self, *inputs: Array) -> Array:
        steps = inputs[0].astype(np.int64) - self.quantisation.zero_point
        return steps.astype(np.float32) * np.float32(self.quantisation.scale)


@frozen
class _Binary(_Call):
    def compute(self, *inputs: Array) -> Array:
        return np.asarray(_ARITHMETIC[self.name](*inputs))


@frozen
class _Copy(_Call):
    def work(self, node: Node) -> ops.Work:
        return ops.Work("copy")

    def compute(self, *inputs: Array) -> Array:
        return inputs[0]


def kernel_op(
    name: str, inputs: Sequence[Tensor], scalars: Sequence[Any], outputs: Sequence[Tensor]
) -> ops.Op:
    """For tensors that all have their axes in one order. A call of any other form is opaque."""
    namespace, _, function = name.partition("::")
    shapes = [tensor.shape for tensor in (*inputs, *outputs)]
    if len(outputs) == 1 == len(inputs) and inputs[0].size == outputs[0].size:
        if name in _COPIES and inputs[0].dtype == outputs[0].dtype:
            return _Copy(name)
        match function, scalars:
            case _ if namespace not in _QUANTISED_NAMESPACES:
                pass
            case "quantize_per_tensor.out", (float(scale), int(zero), int(low), int(high), *_) if _valid(
                scale, zero
            ):
                return Quantise(name, Quantisation.per_tensor(scale, zero), (low, high))
            case "dequantize_per_tensor.out", (float(scale), int(zero), *_) if _valid(scale, zero):
                return Dequantise(name, Quantisation.per_tensor(scale, zero))
    is_plain = len(inputs) == 2 and len(outputs) == 1 and all(factor == 1 for factor in scalars)
    if name in _ARITHMETIC and is_plain and _broadcasts(*shapes) and inputs[0].dtype == outputs[0].dtype:
        return _Binary(name)
    return ops.Opaque(name)


def _valid(scale: float, zero_point: int) -> bool:
    return 1e-30 < scale < 1e30 and abs(zero_point) < 2**31


def _broadcasts(first: tuple[int, ...], second: tuple[int, ...], result: tuple[int, ...]) -> bool:
    try:
        return np.broadcast_shapes(first, second) == result
    except ValueError:
        return False
