"""`Result.build`: the checks before and after a file is assembled."""

from pathlib import PurePath
from typing import TYPE_CHECKING

from npuviz.errors import NpuvizError
from npuviz.formats import read_model
from npuviz.results.building import DoesNotFit, unwritable_operators, why_not_buildable
from npuviz.results.building.assembly import assemble
from npuviz.results.model import Model
from npuviz.results.planned import Planned
from npuviz.text.units import format_bytes

if TYPE_CHECKING:
    from npuviz.results.result import Result


def build(result: "Result", verify: bool = True, self_test: bool = False) -> Model:
    if reason := why_not_buildable(result.support):
        raise NpuvizError(reason)
    assert isinstance(result.execution, Planned)
    if left := unwritable_operators(result.execution):
        result = result.recompiled(cpu=(*result.request.cpu, *left))
    planned = result.execution
    assert isinstance(planned, Planned)
    if result.sram_limit is not None and planned.sram_bytes > result.sram_limit:
        raise DoesNotFit(f"needs {format_bytes(planned.sram_bytes)}")
    assembled = assemble(planned)
    graph = read_model(assembled.contents, name=f"{PurePath(result.model.name).stem}_npu.tflite")
    if verify:
        from npuviz.results.building import verification

        verification.verify(planned, assembled, graph)
    return Model(graph)
