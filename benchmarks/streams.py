"""Vela's streams on the emulator, against the reference kernels: shared models, cases and vendors' files.

Every stream is also checked for hazards. A difference must have a known cause, or the run fails.
"""

import argparse
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from benchmarks.common import SHARED, quantised_models, read_csv
from npuviz import NpuvizError
from npuviz.backends.ethos_u.hazards import find_hazards
from npuviz.compiler.ir import Node
from tests.backends.ethos_u.comparison import Original, Outcome, compare
from tests.backends.ethos_u.vela_files import (
    VelaFailed,
    VelaOutput,
    compile_with_vela,
    partitions,
    some_cases,
)

TARGETS = ("ethos-u55-128", "ethos-u65-512", "ethos-u85-256", "ethos-u85-2048")
_VERDICT_COLUMNS = {"u55": "ethos-u55-128", "u65": "ethos-u65-256", "u85": "ethos-u85-256"}
_WEIGHTED = ("CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV", "FULLY_CONNECTED")
_MOVING = ("CONCATENATION", "STRIDED_SLICE", "AVERAGE_POOL_2D", "MAX_POOL_2D")


def _causes(node: Node, u85: bool) -> Iterator[str]:
    """Why Vela's stream for this operator computes something else than the reference kernels do."""
    data, output = node.input(), node.output
    if node.type in _WEIGHTED:
        weights, bias = node.input(1), node.optional_input(2)
        if bias and bias.is_constant and not u85 and abs(bias.values).max() >= 1 << 39:
            yield "Vela wraps a bias of more than 40 bits"
        if weights.dtype == "int8" and any(weights.quantisation.zero_points):
            yield "int8 weights have a zero point, which only one of Vela and the kernel subtracts"
        if not weights.is_constant and (weights.quantisation.per_channel or node.type == "FULLY_CONNECTED"):
            yield "with weights that are not constant, Vela drops per-channel scales or the bias"
        if u85 and data.dtype == "int16" and (not bias or bias.dtype == "int32"):
            yield "on the U85, Vela cuts the multiplier of an int16 layer with a 32-bit bias to 15 bits"
        if node.type == "TRANSPOSE_CONV" and min(node.op.stride) > max(weights.shape[1:3]):
            yield "Vela misplaces a transposed convolution whose stride exceeds its kernel"
    reorders = node.type == "DEPTHWISE_CONV_2D" and output.shape[3] > data.shape[3] > 1
    if (reorders or node.type == "TRANSPOSE") and data.dtype == "uint8" and not u85:
        yield "Vela transposes uint8 as int8, and clamps it"
    if node.type in _MOVING and any(each.quantisation != output.quantisation for each in node.runtime_inputs):
        yield "the quantisation changes, which the kernel ignores and Vela applies"
    if node.type == "STRIDED_SLICE" and node.op.new_axis_mask:
        yield "Vela misreads new_axis_mask"
    if node.type == "PRELU" and node.input(1).dtype == "int16":
        yield "the kernel reads an int16 slope as bytes"
    elif node.type == "PRELU" and node.input(1).is_constant:
        slope = node.input(1)
        if (int(slope.values.max()) - slope.quantisation.zero_points[0]) * slope.quantisation.scale > 1:
            yield "old versions of Vela take the larger of x and slope * x even for a slope above 1"
    if node.type == "RESIZE_NEAREST_NEIGHBOR" and not (node.op.align_corners or node.op.half_pixel_centers):
        yield "on the U85, Vela samples at half-pixel centres although the operator does not"
    if node.type == "MUL":
        scale = data.quantisation.scale * node.input(1).quantisation.scale / output.quantisation.scale
        if scale >= 1 << 31:
            yield "the output's scale is so small that no multiplier holds the ratio"
        elif data.dtype == "int16":
            yield "Vela works out the scale of an int16 product in float32, and the kernels in float64"
    if output.name == "resize_bilinear_035":
        yield "LiteRT reads past its input"


class Tally:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.causes: defaultdict[str, list[str]] = defaultdict(list)
        self.faults: list[str] = []

    def add(self, name: str, original: Original, compiled: bytes, debug_database: str | None = None) -> None:
        found = partitions(compiled)
        for number, partition in enumerate(found):
            written = None if number else [port.span for port in partition.inputs]
            hazards = find_hazards(partition.accelerator, partition.instructions, partition.aliases, written)
            self.faults += [f"{name}: {hazard.error()}" for hazard in hazards[:1]]
        try:
            label, outcome = min(
                _outcomes(original, compiled, debug_database), key=lambda each: len(each[1].different)
            )
        except NpuvizError as error:
            if original.graph.outputs[0].dtype == "int64" and "it writes bytes" in str(error):
                self.counts["refused"] += 1
                self.causes["Vela leaves too little room for an int64 output"].append(name)
            else:
                self.faults.append(f"{name}: {error}")
            return
        self.counts["equal tensors"] += len(outcome.equal)
        if not outcome.different:
            self.counts[label if outcome.equal else "with nothing to compare"] += 1
            return
        self.counts["different"] += 1
        for node in original.graph.nodes:
            if any(tensor.name in outcome.different for tensor in node.outputs):
                cause = next(_causes(node, found[0].accelerator.family == "u85"), None)
                if cause is None:
                    self.faults.append(f"{name}: {node.type} {node.output.name} differs, for no known cause")
                    return
                self.causes[cause].append(name)

    def print(self, title: str) -> None:
        print(f"{title}: " + ", ".join(f"{count:,} {what}" for what, count in sorted(self.counts.items())))
        for cause, names in self.causes.items():
            print(f"  {cause}: {', '.join(dict.fromkeys(names))}")
        for fault in self.faults:
            print(f"  FAULT {fault}")
        sys.stdout.flush()


def _outcomes(
    original: Original, compiled: bytes, debug_database: str | None
) -> Iterator[tuple[str, Outcome]]:
    """Against one reference after another, until one agrees."""
    references = {"as LiteRT": "litert"}
    if any(node.type in _WEIGHTED[:2] and node.input().dtype == "uint8" for node in original.graph.nodes):
        references["as LiteRT with scales multiplied in float32"] = "litert_with_float32_scales"
    else:
        references["as TFLite Micro"] = "tflite_micro"
    for label, reference in references.items():
        values = getattr(original, reference)
        if values is not None:
            outcome = compare(original, values, compiled, debug_database)
            yield label, outcome
            if not outcome.different:
                return


def _compiled(name: str, contents: bytes, target: str, cache: Path | None) -> VelaOutput:
    if cache is None:
        return compile_with_vela.__wrapped__(contents, target)
    model, database = cache / target / f"{name}_vela.tflite", cache / target / f"{name}_debug.xml"
    if not database.exists():
        output = compile_with_vela.__wrapped__(contents, target)
        model.parent.mkdir(parents=True, exist_ok=True)
        model.write_bytes(output.contents)
        database.write_text(output.debug_database, "utf-8")
    return VelaOutput(model.read_bytes(), database.read_text("utf-8"))


def models(tallies: dict[str, Tally], cache: Path | None) -> None:
    for path in quantised_models():
        original = Original(path.read_bytes())
        for target, tally in tallies.items():
            tally.add(path.stem, original, *_compiled(path.stem, original.contents, target, cache))


def cases(tallies: dict[str, Tally], cache: Path | None) -> None:
    """Each that Vela places on the NPU, as a model of its own."""
    for row in read_csv("operators/verdicts.csv"):
        name = row["output"]
        targets = [target for target in tallies if row[_VERDICT_COLUMNS[target.split("-")[1]]] == "npu"]
        if targets:
            original = Original(some_cases((SHARED / "operators" / row["file"]).read_bytes(), name.__eq__))
        for target in targets:
            try:
                compiled = _compiled(name, original.contents, target, cache and cache / "single_cases")
            except VelaFailed:
                tallies[target].counts["that Vela fails on"] += 1
            else:
                tallies[target].add(name, original, compiled.contents)


def vendors() -> Tally:
    tally = Tally()
    for row in read_csv("vendors/SOURCES.csv"):
        compiled, original = (SHARED / "vendors" / row[column] for column in ("file", "original"))
        if row["original"] and compiled.exists():
            tally.add(compiled.stem, Original(original.read_bytes()), compiled.read_bytes())
    return tally


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts", nargs="*", default=["vendors", "models", "cases"], help="vendors, models, cases"
    )
    parser.add_argument("--targets", nargs="+", default=TARGETS)
    parser.add_argument("--cache", type=Path, help="a folder in which to keep Vela's outputs")
    arguments, faults = parser.parse_args(), 0
    for part in arguments.parts:
        if part == "vendors":
            tallies = {"their own NPUs": vendors()}
        else:
            tallies = {target: Tally() for target in arguments.targets}
            {"models": models, "cases": cases}[part](tallies, arguments.cache)
        for target, tally in tallies.items():
            tally.print(f"{part} on {target}")
            faults += len(tally.faults)
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main())
