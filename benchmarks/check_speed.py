"""The time that `nv.check` takes, and how it grows with the number of operators."""

import time
from dataclasses import replace

import npuviz as nv
from npuviz.compiler.ir import Graph, Node, Tensor

_SIZES = (250, 1000, 5000)
_TARGETS = ("ethos-u55-128", "ethos-u85-256", "ethos-n78", "rk1808", "rk3588")
_LIMIT_SECONDS = 0.1
_MOST_GROWTH = 2.0
"""Of the time per operator, from the smallest model to the largest."""


def _block() -> Graph:
    """Ten operators: a residual block, and a branch with a float operator that splits the model."""
    builder = nv.GraphBuilder()
    x = builder.input((1, 16, 16, 16))
    y = builder.conv2d(builder.depthwise_conv2d(builder.conv2d(x, 32, activation="relu6")), 16)
    y = builder.max_pool(builder.add(x, y), 3, stride=1, padding="same")
    root = builder.quantise(builder.apply("SQRT", builder.dequantise(y)), "int8")
    return builder.graph(builder.conv2d(builder.add(y, root), 16))


def chained(operators: int) -> nv.Model:
    """Copies of one block, end to end. Copying is far quicker than building and calibrating them all."""
    block = _block()
    nodes: list[Node] = []
    last = block.inputs[0]
    for number in range(operators // len(block.nodes)):
        copies: dict[Tensor, Tensor] = {
            tensor: replace(tensor, name=f"{number}/{name}") for name, tensor in block.tensors.items()
        }
        copy = block.substituted({**copies, block.inputs[0]: last})
        nodes += copy.nodes
        last = copy.outputs[0]
    return nv.Model(Graph("chain", tuple(nodes), block.inputs, (last,)).renumbered())


def seconds_to_check(model: nv.Model, target: str) -> float:
    """CPU time, the best of five, with the tables filled and nothing about the graph cached."""
    times = []
    for _ in range(5):
        fresh = nv.Model(replace(model.graph))
        start = time.process_time()
        support = nv.check(fresh, target)
        assert support.operators and support.partitions
        times.append(time.process_time() - start)
    return min(times)


def main() -> int:
    models = [chained(size) for size in _SIZES]
    print(f"{'operators':<14}" + "".join(f"{size:>11}" for size in _SIZES) + "   growth per operator")
    met = True
    for target in _TARGETS:
        times = [seconds_to_check(model, target) for model in models]
        growth = (times[-1] / _SIZES[-1]) / (times[0] / _SIZES[0])
        print(
            f"{target:<14}" + "".join(f"{seconds * 1e3:8.0f} ms" for seconds in times) + f"   {growth:.2f}x"
        )
        met &= times[0] < _LIMIT_SECONDS and growth < _MOST_GROWTH
    return 0 if met else 1


if __name__ == "__main__":
    raise SystemExit(main())
