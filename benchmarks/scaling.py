"""How the time and memory of `nv.compile` grow from 250 to 2,500 operators."""

import resource
import sys
import time

import npuviz as nv

REPEATS = 2


def residual_network(operators: int) -> nv.Model:
    """Inverted residual blocks whose widths vary, so that few are alike."""
    b = nv.GraphBuilder("residual")
    x = b.conv2d(b.input((1, 56, 56, 3)), 24, 3, stride=2)
    for block in range((operators - 1) // 4):
        wide = b.conv2d(x, 48 + 8 * (block % 13), activation="relu6")
        x = b.add(x, b.conv2d(b.depthwise_conv2d(wide, 3 + 2 * (block % 2), activation="relu6"), 24))
    return b.build(x)


def compile_seconds(model: nv.Model, target: str) -> float:
    start = time.process_time()
    nv.compile(model, target).to_dict()
    return time.process_time() - start


def main(target: str = "ethos-u55-128") -> None:
    times = []
    for operators in (250, 2500):
        model = residual_network(operators)
        times.append(min(compile_seconds(model, target) for _ in range(REPEATS)))
        print(f"{len(model.operators):5} operators: {times[-1]:.2f} s")
    peak_mib = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"Ten times the operators take {times[1] / times[0]:.1f} times as long.")
    print(f"Peak memory: {peak_mib:.0f} MiB")


if __name__ == "__main__":
    main(*sys.argv[1:])
