"""The least SRAM on ethos-u55-128, beside Vela's `--optimise Size`."""

import npuviz as nv
from benchmarks.common import geometric_mean, quantised_models, read_csv

TARGET = "ethos-u55-128"
LARGE = 30_000


def vela_sizes() -> dict[str, int]:
    rows = read_csv("reference/vela-networks.csv")
    smallest = (row for row in rows if (row["accelerator"], row["optimise"]) == (TARGET, "Size"))
    return {row["model"]: int(row["sram_bytes"]) for row in smallest if row["sram_bytes"]}


def main() -> None:
    vela, ratios, excesses = vela_sizes(), [], []
    print(f"{'model':28}{'npuviz':>11}{'Vela':>12}  ratio")
    for path in quantised_models():
        # Vela leaves out the scratch of CPU kernels.
        schedule = nv.compile(path, TARGET, optimise="size").execution.schedule
        ours, theirs = schedule.planned_bytes("sram"), vela[path.stem]
        print(f"{path.stem:28}{ours:11,}{theirs:12,}  {ours / theirs:.3f}")
        if theirs > LARGE:
            ratios.append(ours / theirs)
        else:
            excesses.append(ours - theirs)
    print(
        f"\n{len(ratios)} large models: geometric mean {geometric_mean(ratios):.3f}, worst {max(ratios):.3f}"
    )
    print(f"{len(excesses)} small models: at most {max(excesses):,} B above Vela")


if __name__ == "__main__":
    main()
