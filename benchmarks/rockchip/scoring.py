"""How far npuviz agrees with the toolkit's build logs, from the most lenient measure to the strictest.

Operators     Of the file's operators that have a layer in the log, those that are on the same device.
Whole model   Models in which all of those agree, and both or neither put an operator on the CPU.
Every layer   The same, but the toolkit's own reshapes and transposes also count as a use of the CPU.
Loads         Models on which both agree whether the runtime has a kernel for every CPU layer.
DRAM          `dram_bytes` over the toolkit's internal and weight memory: the median, and the 10th and 90th
              percentiles.
"""

from typing import NamedTuple

import numpy as np

import npuviz as nv
from npuviz.analysis.rknn.log import RknnLog
from npuviz.analysis.rknn.runner import figures_of


class Score(NamedTuple):
    placed: int
    """The operators that have a layer."""
    differing: list[str]
    whole_model: bool
    every_layer: bool
    loads: bool
    dram_ratio: float

    @property
    def agreeing(self) -> int:
        return self.placed - len(self.differing)


def score(result: nv.Result, log: RknnLog) -> Score | None:
    """None if the toolkit did not finish the build."""
    if log.internal_bytes is None or log.weight_bytes is None:
        return None
    figures = figures_of(result, log)
    pairs = [pair for pair in zip(result.operators, figures.operators, strict=True) if pair[1].placement]
    differing = [
        f"#{ours.index} {ours.type} ({ours.placement} here)"
        for ours, theirs in pairs
        if ours.placement != theirs.placement
    ]
    uses_cpu = any(each.placement == "cpu" for each in result.operators)
    whole_model = not differing and uses_cpu == bool(figures.cpu_operators)
    return Score(
        placed=len(pairs),
        differing=differing,
        whole_model=whole_model,
        every_layer=whole_model and uses_cpu == any(layer.device == "cpu" for layer in log.layers),
        loads=figures.loads == (not result.support.load_failures),
        dram_ratio=result.dram_bytes / (log.internal_bytes + log.weight_bytes),
    )


def share_of_operators(scores: list[Score]) -> float:
    return sum(each.agreeing for each in scores) / max(sum(each.placed for each in scores), 1)


def share_of_models(scores: list[Score]) -> float:
    return sum(each.whole_model for each in scores) / max(len(scores), 1)


def print_table(by_chip: dict[str, list[Score | None]]) -> None:
    print("chip       built  operators  whole model  every layer  loads  DRAM")
    for chip, tried in by_chip.items():
        scores = [each for each in tried if each]
        if not scores:
            print(f"{chip:8}{f'0/{len(tried)}':>8}")
            continue
        low, middle, high = np.percentile([each.dram_ratio for each in scores], (10, 50, 90))
        print(
            f"{chip:8}{f'{len(scores)}/{len(tried)}':>8}{share_of_operators(scores):11.1%}"
            f"{share_of_models(scores):13.1%}{np.mean([each.every_layer for each in scores]):13.1%}"
            f"{np.mean([each.loads for each in scores]):7.1%}  {middle:.2f} ({low:.2f} to {high:.2f})"
        )
