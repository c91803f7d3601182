"""Runs a draft graph in floating point, to see which values its tensors take."""

import math
from collections import Counter
from collections.abc import Mapping, Set
from dataclasses import replace

import numpy as np

from npuviz.compiler import ops
from npuviz.compiler.builder.constants import constant, real_values, representable
from npuviz.compiler.builder.propagation import QUANTISED_TYPES
from npuviz.compiler.ir import Array, Graph, Node, Tensor
from npuviz.compiler.ops.arithmetic.encoding import activation_bounds
from npuviz.errors import NpuvizError
from npuviz.frozen import frozen

Range = tuple[float, float]

# What `_cost` allows, in elements: a few seconds' work. Graphs far below it get several samples.
_COST_LIMIT = 2e8
_MACS_PER_ELEMENT = 200
_SMALL_GRAPH_COST = 1e6
_MOST_SAMPLES = 4
# Near 1, SiLU and its kin magnify any difference between one input and the next, layer upon layer.
_GATES = (ops.Logistic, ops.HardSwish, ops.Gelu)
_SPREAD_BEFORE_A_GATE = 3
_GAIN_BITS = 5


@frozen
class Draft:
    """A built graph whose quantisation is still open."""

    graph: Graph
    real: Mapping[Tensor, Array]
    """The real values of the constants that have yet to be stored in their type."""
    seeded: Set[Tensor]
    """The weights and biases that nobody chose, and that may therefore be scaled."""
    input_ranges: Mapping[Tensor, Range]
    input_samples: Mapping[Tensor, Array]
    seed: int


class Sampler:
    """After `run`, `ranges` has each computed tensor's range and `scaled` the seeded constants' values."""

    def __init__(self, draft: Draft) -> None:
        self.ranges: dict[Tensor, Range] = {}
        self.scaled: dict[Tensor, Array] = {}
        self._draft = draft
        self._random = np.random.default_rng([draft.seed, 1])
        self._samples: dict[Tensor, list[Array]] = {}
        cost = sum(map(_cost, draft.graph.nodes))
        drawn = 0 if cost > _COST_LIMIT else _MOST_SAMPLES if cost < _SMALL_GRAPH_COST else 1
        self.count = max(map(len, draft.input_samples.values()), default=drawn)

    def run(self) -> None:
        graph = self._draft.graph
        for tensor in graph.inputs:
            self._samples[tensor] = [self._input(tensor, index) for index in range(self.count)]
        reads_left = Counter(tensor for node in graph.nodes for tensor in node.runtime_inputs)
        for node in graph.nodes:
            for tensor, samples in zip(node.outputs, self._outputs(node), strict=True):
                self._record(tensor, samples, activation_bounds(getattr(node.op, "activation", "NONE")))
            for tensor in node.runtime_inputs:
                reads_left[tensor] -= 1
                if not reads_left[tensor]:
                    del self._samples[tensor]

    def _input(self, tensor: Tensor, index: int) -> Array:
        if (given := self._draft.input_samples.get(tensor)) is not None:
            return given[index % len(given)]
        low, high = self._draft.input_ranges[tensor]
        return self._random.uniform(low, high, tensor.shape).astype(_as_real(tensor).numpy_dtype)

    def _outputs(self, node: Node) -> list[list[Array]]:
        """For each output, its samples."""
        if isinstance(node.op, ops.Quantize | ops.Dequantize):
            return [self._values(node.input())]
        seeded = [tensor for tensor in node.inputs if tensor in self._draft.seeded and tensor]
        if node.optional_input(1) not in seeded or node.optional_input(2) not in (None, *seeded):
            return self._computed(node)
        # As batch norm would have in training, this keeps a deep network from fading or blowing up.
        [samples] = self._computed(replace(node, op=replace(node.op, activation="NONE")))
        spread = math.sqrt(np.mean([np.square(sample).mean() for sample in samples]))
        readers = self._draft.graph.consumers(node.output)
        wanted = _SPREAD_BEFORE_A_GATE if any(isinstance(port.node.op, _GATES) for port in readers) else 1
        gain = np.float32(_coarse(wanted / spread) if 0 < spread < math.inf else 1)
        for tensor in seeded:
            self.scaled[tensor] = self._draft.real[tensor] * gain
        return [[sample * gain for sample in samples]]

    def _computed(self, node: Node) -> list[list[Array]]:
        twins = {tensor: self._twin(tensor) for tensor in (*node.inputs, *node.outputs) if tensor}
        twin = node.substituted(twins)
        ports = [self._values(tensor) if tensor else [None] * self.count for tensor in node.inputs]
        try:
            with np.errstate(all="ignore"):
                runs = [ops.run_node(twin, [port[index] for port in ports]) for index in range(self.count)]
        except NpuvizError:
            # There is no kernel, as for a custom operator, so noise stands in for the result.
            runs = [[self._noise(tensor) for tensor in twin.outputs] for _ in range(self.count)]
        return [list(samples) for samples in zip(*runs, strict=True)]

    def _noise(self, tensor: Tensor) -> Array:
        if not tensor.is_float:
            return np.zeros(tensor.shape, tensor.numpy_dtype)
        return self._random.standard_normal(tensor.shape, np.float32)

    def _twin(self, tensor: Tensor) -> Tensor:
        return constant(tensor.name, self._values(tensor)[0]) if tensor.is_constant else _as_real(tensor)

    def _values(self, tensor: Tensor) -> list[Array]:
        if not tensor.is_constant:
            return self._samples[tensor]
        if tensor in self._draft.real:
            return [self.scaled.get(tensor, self._draft.real[tensor])] * self.count
        is_real = tensor.quantisation or tensor.dtype in QUANTISED_TYPES
        return [real_values(tensor) if is_real else tensor.values] * self.count

    def _record(self, tensor: Tensor, samples: list[Array], bounds: Range) -> None:
        if _as_real(tensor).is_float:
            if tensor.quantisation:
                low, high = representable(tensor)
                bounds = max(bounds[0], low), min(bounds[1], high)
            samples = [np.clip(_finite(sample), *bounds) for sample in samples]
            # Other inputs will reach further than these few did, the more so in a small tensor.
            headroom = 1.1 + 2 / math.sqrt(tensor.size * self.count)
            low = headroom * min(float(sample.min()) for sample in samples)
            high = headroom * max(float(sample.max()) for sample in samples)
            self.ranges[tensor] = max(low, bounds[0]), min(high, bounds[1])
        self._samples[tensor] = samples


def _coarse(gain: float) -> float:
    """With few digits, so that another machine's last bits in a sum give the same seeded weights."""
    mantissa, exponent = math.frexp(gain)
    return math.ldexp(round(mantissa * 2**_GAIN_BITS), exponent - _GAIN_BITS)


def _as_real(tensor: Tensor) -> Tensor:
    return Tensor(tensor.name, tensor.shape, "float32") if tensor.dtype in QUANTISED_TYPES else tensor


def _finite(sample: Array) -> Array:
    finite = np.isfinite(sample)
    return sample if finite.all() else np.where(finite, sample, 0)


def _cost(node: Node) -> float:
    work = node.op.work(node)
    operations = work.window[0] * work.window[1] * work.depth if work else 0
    return sum(tensor.size for tensor in node.outputs) * (1 + operations / _MACS_PER_ELEMENT)
