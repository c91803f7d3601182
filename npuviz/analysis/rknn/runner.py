"""RKNN-Toolkit2's figures for a result, from a run of the user's own copy or from a saved log."""

import json
import os
import shutil
from dataclasses import replace
from pathlib import Path
from threading import Event

from npuviz.analysis.rknn.log import RknnLog, complaint_in, read_log, without_colour
from npuviz.analysis.rknn.matching import layers_by_operator, summed
from npuviz.analysis.subprocesses import ToolError, Workspace, time_limit
from npuviz.compiler.targets.rknpu.chips import CHIPS
from npuviz.errors import NpuvizError
from npuviz.formats import tflite_bytes
from npuviz.formats.files import read_file
from npuviz.formats.onnx.origin import OnnxOrigin
from npuviz.results import Result
from npuviz.results.records import RknnFigures

DEFAULT_TIMEOUT = 600.0
DRIVER = Path(__file__).with_name("driver.py")
_TOOL = "RKNN-Toolkit2"
_SETTING = "NPUVIZ_RKNN_PYTHON"


def with_rknn(
    result: Result, log: str | os.PathLike[str] | None = None, timeout: float = DEFAULT_TIMEOUT
) -> Result:
    """The result with RKNN-Toolkit2's figures, or the reason why there are none, in `result.rknn`.

    The toolkit runs in the Python that NPUVIZ_RKNN_PYTHON names. With `log`, the path of a saved build
    log or `eval_perf` table, nothing is run.
    """
    if not isinstance(result, Result):
        raise NpuvizError(f"with_rknn takes the result of nv.compile, not a {type(result).__name__}.")
    timeout = time_limit(_TOOL, timeout)
    return replace(result, rknn=run_rknn(result, timeout) if log is None else _from_file(result, log))


def rknn_applies(result: Result) -> bool:
    return result.target.name in CHIPS and CHIPS[result.target.name].generation > 1


def rknn_available() -> bool:
    return _toolkit_python() is not None


def run_rknn(result: Result, timeout: float = DEFAULT_TIMEOUT, cancelled: Event | None = None) -> RknnFigures:
    python = _toolkit_python()
    if not rknn_applies(result):
        return RknnFigures(None, error=_other_target(result))
    if python is None:
        return RknnFigures(None, error=_not_found())
    try:
        with Workspace(_TOOL, cancelled) as workspace:
            write_job(result, workspace.folder)
            # The toolkit has its own packages, and leaves files wherever it is told that it may.
            environment = {"PYTHONPATH": "", "TMPDIR": str(workspace.folder)}
            printed = workspace.run(
                [python, str(shutil.copy(DRIVER, workspace.folder))], timeout, environment
            )
        log = read_log(printed)
        if not log.layers and log.internal_bytes is None:
            raise ToolError(f"{_TOOL} did not build the model: {complaint_in(printed) or 'no message'}")
    except NpuvizError as error:
        return RknnFigures(None, error=without_colour(str(error)))
    return figures_of(result, log)


def write_job(result: Result, folder: Path) -> None:
    """Writes what the driver reads."""
    graph, options = result.model.graph, {}
    if is_onnx := graph.format == "onnx":
        assert isinstance(graph.origin, OnnxOrigin)
        model = str(graph.origin.file(folder / "model.onnx"))
        options = {
            "inputs": [tensor.name for tensor in graph.inputs],
            "input_size_list": [tensor.shape for tensor in graph.inputs],
        }
    else:
        # Names are all that ties the toolkit's layers to our operators.
        model = "model.tflite"
        (folder / model).write_bytes(tflite_bytes(graph, unique_names=True))
    samples = [
        {"dtype": tensor.dtype, "shape": tensor.shape if is_onnx else _channels_first(tensor.shape)}
        for tensor in (graph.inputs if result.support.is_synthetic else ())
    ]
    job = {
        "platform": result.target.name,
        "model": model,
        "load": options,
        "config": {"op_target": _pins(result)} if _pins(result) else {},
        "calibrate": samples,
    }
    (folder / "job.json").write_text(json.dumps(job), encoding="utf-8")


def figures_of(result: Result, log: RknnLog, name: str | None = None) -> RknnFigures:
    graph = result.model.graph
    found, unmatched = layers_by_operator(graph, log.layers)
    operators = tuple(summed(at, each.type, found.get(at, ())) for at, each in enumerate(graph.operators))
    has_kernel = result.target.runtime.has_kernel or bool
    on_cpu = tuple(each.index for each in operators if each.placement in ("cpu", "gpu"))
    lacks_a_kernel = not all(has_kernel(each.type) for each in log.layers if each.device == "cpu")
    cycles = sum(layer.cycles for layer in log.layers if layer.device == "npu")
    return RknnFigures(
        log=name,
        version=log.version,
        internal_bytes=log.internal_bytes,
        weight_bytes=log.weight_bytes,
        npu_cycles=cycles if cycles and log.is_whole else None,
        latency_seconds=log.seconds,
        cpu_operators=on_cpu if log.is_whole else None,
        # A row that was cut may be the one that fails.
        loads=not lacks_a_kernel if log.is_whole or lacks_a_kernel else None,
        operators=operators if log.layers else (),
        unmatched_layers=tuple(f"{each.type}:{each.name} ({each.device.upper()})" for each in unmatched),
    )


def _from_file(result: Result, source: object) -> RknnFigures:
    if not isinstance(source, str | os.PathLike):
        raise NpuvizError(f"log= takes the path of a file, not a {type(source).__name__}.")
    if not rknn_applies(result):
        raise NpuvizError(_other_target(result))
    path = Path(source).expanduser()
    text = read_file(path).decode("utf-8-sig", errors="replace")
    log = read_log(text)
    if not log.layers and log.seconds is None:
        if "\0" in text:
            raise NpuvizError(f"{path.name!r} is not UTF-8 text. Save the log as UTF-8.")
        failure = f" It ends in an error: {complaint}" if (complaint := complaint_in(text)) else ""
        raise NpuvizError(
            f"{path.name!r} has no table of layers. Save what {_TOOL} prints as it builds with "
            f"RKNN(verbose=True), or what eval_perf prints.{failure}"
        )
    figures = figures_of(result, log, path.name)
    if len(figures.unmatched_layers) > (len(log.layers) + len(result.model.inputs)) / 2:
        raise NpuvizError(
            f"{path.name!r} seems to be the log of another model: {len(figures.unmatched_layers)} of its "
            f"{len(log.layers)} layers match no operator of {result.model.name}."
        )
    return figures


def _toolkit_python() -> str | None:
    named = os.environ.get(_SETTING, "").strip()
    path = shutil.which(os.path.expanduser(named)) if named else None
    # Not resolved: a virtual environment's Python is a link.
    return os.path.abspath(path) if path else None


def _not_found() -> str:
    if named := os.environ.get(_SETTING, "").strip():
        return f"{_SETTING} is {named!r}, which is not a program. Set it to the Python that has {_TOOL}."
    return f"{_TOOL} was not run. Set {_SETTING} to the Python that has it, or give a saved log."


def _other_target(result: Result) -> str:
    chips = ", ".join(name for name, chip in CHIPS.items() if chip.generation > 1)
    return f"{_TOOL} does not compile for {result.target.name}, only for {chips}."


def _pins(result: Result) -> dict[str, str]:
    pinned = (each for each in result.operators if any(reason.rule == "pinned" for reason in each.reasons))
    return {each.output: "cpu" for each in pinned if each.output}


def _channels_first(shape: tuple[int, ...]) -> tuple[int, ...]:
    return (shape[0], shape[3], *shape[1:3]) if len(shape) == 4 else shape
