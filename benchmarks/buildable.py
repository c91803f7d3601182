"""Whether the shared `models`, operator `cases` or `random` graphs build and verify on each NPU."""

import argparse
from collections import Counter
from collections.abc import Iterator

import npuviz as nv
from benchmarks.common import SHARED, quantised_models
from npuviz.compiler.ir import Graph
from npuviz.results.building import unwritable_operators
from tests.random_graphs import random_graph

TARGETS = ("ethos-u55-32", "ethos-u55-128", "ethos-u55-256", "ethos-u65-256", "ethos-u65-512")


def models(every: int) -> Iterator[nv.Model]:
    return map(nv.load, quantised_models()[::every])


def cases(every: int) -> Iterator[nv.Model]:
    """Each operator as a model of its own."""
    for path in sorted(SHARED.glob("operators/*.tflite")):
        for node in nv.load(path).graph.nodes[::every]:
            inputs = tuple(tensor for tensor in dict.fromkeys(node.runtime_inputs) if not tensor.stateful)
            yield nv.Model(Graph(node.output.name, (node,), inputs, node.outputs).renumbered())


def random(every: int) -> Iterator[nv.Model]:
    for seed in range(0, 300, every):
        yield nv.Model(random_graph(seed, dtype=("int8", "int8", "uint8", "int16")[seed // every % 4]))


def build_all(model: nv.Model, target: str, counts: Counter[str]) -> None:
    result = nv.compile(model, target)
    if not any(operator.placement == "npu" for operator in result.operators):
        counts["with nothing for the NPU"] += 1
        return
    for reason in set(unwritable_operators(result.execution).values()):
        counts[f"left to the CPU: {reason}"] += 1
    for picked in {each.point: each for each in (result.with_optimise("size"), result)}.values():
        try:
            built = picked.build()
        except nv.NpuvizError as error:
            counts["FAILED"] += 1
            print(f"{model.name} on {target}, {picked.optimise}: {error}", flush=True)
        else:
            counts["built and verified"] += 1
            size = len(built.to_bytes())
            counts["estimated within 7%"] += abs(picked.execution.file_bytes / size - 1) <= 0.07


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    sources = {source.__name__: source for source in (models, cases, random)}
    parser.add_argument("source", choices=sources)
    parser.add_argument("targets", nargs="*", default=TARGETS)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take only one in N")
    arguments = parser.parse_args()
    for target in arguments.targets:
        counts = Counter[str]()
        for model in sources[arguments.source](arguments.every):
            build_all(model, target, counts)
        print(
            target, *(f"  {count:5} {what}" for what, count in sorted(counts.items())), sep="\n", flush=True
        )


if __name__ == "__main__":
    main()
