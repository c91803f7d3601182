"""The least SRAM on ethos-u55-128, beside Vela's `--optimise Size` and TVM's published figures."""

import npuviz as nv
from benchmarks.common import geometric_mean, quantised_models, read_csv

TARGET = "ethos-u55-128"
LARGE = 30_000


def dilated_pair() -> nv.Model:
    b = nv.GraphBuilder("dilated_pair")
    x = b.conv2d(b.input((1, 321, 212, 6)), 10, (3, 2), dilation=(2, 1), padding="valid")
    return b.build(b.conv2d(x, 3, 1, stride=(3, 2)))


def four_layers() -> nv.Model:
    b = nv.GraphBuilder("four_layers")
    x = b.conv2d(b.input((1, 80, 75, 3)), 7, (3, 2), padding="valid")
    x = b.depthwise_conv2d(x, 3, padding="valid", activation="relu")
    return b.build(b.max_pool(b.conv2d(x, 2, (3, 2)), 3, stride=1, padding="same"))


# Two networks from the tests of TVM's cascader, which counts neither input nor output.
TVM_BYTES = {dilated_pair: 4_080, four_layers: 15_200}


def working_bytes(model: nv.Model) -> int:
    ends = sum(tensor.nbytes for tensor in (*model.inputs, *model.outputs))
    return nv.compile(model, TARGET, optimise="size").sram_bytes - ends


def vela_sizes() -> dict[str, int]:
    rows = read_csv("reference/vela-networks.csv")
    smallest = (row for row in rows if (row["accelerator"], row["optimise"]) == (TARGET, "Size"))
    return {row["model"]: int(row["sram_bytes"]) for row in smallest if row["sram_bytes"]}


def main() -> None:
    vela, ratios, excesses = vela_sizes(), [], []
    print(f"{'model':28}{'npuviz':>11}{'Vela':>12}  ratio")
    for path in quantised_models():
        ours, theirs = nv.compile(path, TARGET, optimise="size").sram_bytes, vela[path.stem]
        print(f"{path.stem:28}{ours:11,}{theirs:12,}  {ours / theirs:.3f}")
        if theirs > LARGE:
            ratios.append(ours / theirs)
        else:
            excesses.append(ours - theirs)
    print(
        f"\n{len(ratios)} large models: geometric mean {geometric_mean(ratios):.3f}, worst {max(ratios):.3f}"
    )
    print(f"{len(excesses)} small models: at most {max(excesses):,} B above Vela")
    for network, tvm in TVM_BYTES.items():
        print(f"{network.__name__}, less input and output: {working_bytes(network()):,} B; TVM {tvm:,} B")


if __name__ == "__main__":
    main()
