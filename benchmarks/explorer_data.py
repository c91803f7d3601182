"""How the explorer's work in Python grows. Run as `python -m benchmarks.explorer_data`; it needs no browser.

Times are CPU times.
"""

import time

import npuviz as nv
from npuviz.widgets import standalone_html


def main() -> None:
    standalone_html(_nested_skips(10))
    for count in (30, 100):
        few, many = (_seconds(standalone_html, _nested_skips(size)) for size in (count, 10 * count))
        print(f"save_html, {count} and {10 * count} operators with nested skips:", end=" ")
        print(f"{few:.2f} and {many:.2f} s, {many / few:.1f} times as long (target 15)")


def _nested_skips(count):
    builder = nv.GraphBuilder("nested")
    tensors = [builder.input((1, 4, 4, 4))]
    for _ in range(count // 2):
        tensors.append(builder.conv2d(tensors[-1], 4, 1))
    x = tensors.pop()
    while tensors:
        x = builder.add(x, tensors.pop())
    return nv.compile(builder.build(x), "ethos-u55-128")


def _seconds(work, *arguments):
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


if __name__ == "__main__":
    main()
