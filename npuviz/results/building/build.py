"""`Result.build`: the checks before and after a file is assembled."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePath
from typing import TYPE_CHECKING

from npuviz.compiler.ir import Graph
from npuviz.compiler.simulator.inputs import seeded_noise
from npuviz.errors import NpuvizError
from npuviz.formats import read_model
from npuviz.formats.c_arrays.writer import Firmware, SelfTest
from npuviz.results.building import UNTESTED_ON_HARDWARE, DoesNotFit, unwritable_operators, why_not_buildable
from npuviz.results.building.assembly import Assembled, assemble
from npuviz.results.model import Model
from npuviz.results.needs import Needs, own_needs
from npuviz.results.planned import Planned
from npuviz.results.verdict import MEMORIES, Check, judge

if TYPE_CHECKING:
    from npuviz.results.result import Result


def build(result: "Result", verify: bool, self_test: bool) -> Model:
    if reason := why_not_buildable(result.support):
        raise NpuvizError(reason)
    unwritable = unwritable_operators(_planned(result))
    if unwritable:
        result = result.recompiled(cpu=(*result.request.cpu, *unwritable))
    result, assembled = _within_limits(result)
    graph = read_model(assembled.contents, name=f"{PurePath(result.model.name).stem}_npu.tflite")
    if verify and assembled.streams:
        from npuviz.results.building import verification

        verification.verify(_planned(result), assembled, graph)
    notes = (
        f"Built for {result.target.npu}, {result.target.parameters['memory_mode']}.",
        _caveat(verify, assembled),
        *(
            f"#{index} {result.operators[index].type} runs on the CPU. {why}"
            for index, why in unwritable.items()
        ),
    )
    firmware = Firmware(
        arena_bytes=assembled.arena_bytes + result.support.bookkeeping_bytes,
        resolver_entries=result.support.resolver_entries,
        caveats=(*notes, *_about_memory(result, assembled)),
        self_test=_self_test(graph) if self_test else None,
    )
    return Model(replace(graph, notes=(*graph.notes, *notes)), firmware, _built_from=result.input_paths)


def _planned(result: "Result") -> Planned:
    assert isinstance(result.execution, Planned)
    return result.execution


def _within_limits(result: "Result") -> tuple["Result", Assembled]:
    """The file's size was an estimate. Where it shares the SRAM and is larger, take a smaller schedule."""
    estimated = [check for check in _missed(result, own_needs(result)) if check.name == "sram"]
    if estimated and not result.target.weights_in_sram:
        raise _does_not_fit(result, estimated)
    while True:
        assembled = assemble(_planned(result))
        sizes = {f"{name}_bytes": size for name, size in assembled.memory_bytes.items()}
        missed = _missed(result, replace(own_needs(result), **sizes))  # type: ignore[arg-type]
        if not missed:
            return result, assembled
        if not result.point or [check.name for check in missed] != ["sram"]:
            raise _does_not_fit(result, missed)
        result = result.at_point(result.point - 1)


def _missed(result: "Result", needs: Needs) -> list[Check]:
    """Without a board, a budget is for the tensors alone, as with `Result.fits`."""
    runtime_bytes = needs.runtime_bytes if result.target.board else 0
    verdict = judge(replace(needs, delivered_by="npuviz", runtime_bytes=runtime_bytes), result.request)
    return [check for check in verdict.checks if check.name in MEMORIES and check.status == "missed"]


def _does_not_fit(result: "Result", missed: list[Check]) -> DoesNotFit:
    figures = " ".join(check.message for check in missed)
    return DoesNotFit(f"{result.model.name} does not fit. {figures} `npuviz advise` finds what to change.")


def _caveat(verify: bool, assembled: Assembled) -> str:
    if not assembled.streams:
        return "Nothing in it runs on the NPU."
    return (
        f"It was {UNTESTED_ON_HARDWARE}." if verify else "It was not verified, on an emulator or on hardware."
    )


def _about_memory(result: "Result", assembled: Assembled) -> Iterator[str]:
    if result.support.runtime.links_kernels:
        yield (
            f"The arena's size is {assembled.arena_bytes:,} bytes of tensors and an estimate of TFLite "
            "Micro's own records on a 32-bit board. arena_used_bytes() gives the real figure."
        )
    if result.target.memory.spills:
        yield f"Give the driver at least {assembled.memory_bytes['sram']:,} bytes of SRAM as its fast memory."


def _self_test(built: Graph) -> SelfTest:
    """What the emulator computes, which the board must equal bit for bit."""
    from npuviz.results.binaries.running import FileRunner

    runner = FileRunner(built, stop_at_custom=True)
    if runner.stops:
        raise NpuvizError(
            f"A self-test needs the model's output, but {runner.stops[0].op.name!r} has no kernel here. "
            "Cut the model before that operator, or build without the self-test."
        )
    inputs = seeded_noise(built.inputs, seed=0)
    values = runner.run(dict(zip(built.inputs, inputs, strict=True)))
    return SelfTest(inputs, [values[tensor] for tensor in built.outputs])
