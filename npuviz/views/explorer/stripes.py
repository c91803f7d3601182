"""One cascade, stripe by stripe."""

from npuviz.compiler.ir import Shape
from npuviz.compiler.program.layout import HEIGHT, WIDTH, is_image
from npuviz.compiler.stripes import Propagator, Region
from npuviz.results import Result
from npuviz.results.records import CascadePart, CascadeTensor, CascadeWalk
from npuviz.text.labels import shape_label, short_name
from npuviz.views.explorer.common import Data
from npuviz.views.explorer.drawing import brief_type
from npuviz.views.explorer.schedule import cascade_data


class _Marker:
    """Turns the regions that one part writes, or reads through one port, into marks.

    A mark is [top, bottom, left, right, rows met before, columns met before, first channel, end channel].
    """

    def __init__(self, shape: Shape) -> None:
        self._shape = shape
        self._band: tuple[range, range] | None = None
        self._rows_reached = 0
        self._columns_again = 0

    def mark(self, region: Region) -> list[int]:
        rows, columns = (region[HEIGHT], region[WIDTH]) if is_image(self._shape) else (range(1), range(1))
        channels = region[-1] if region else range(1)
        if self._band != (columns, channels):
            is_beside = self._band is not None and self._band[1] == channels
            self._columns_again = _shared(columns, self._band[0].stop) if self._band and is_beside else 0
            self._band, self._rows_reached = (columns, channels), 0
        rows_again = _shared(rows, self._rows_reached)
        self._rows_reached = max(self._rows_reached, rows.stop)
        box = [rows.start, rows.stop, columns.start, columns.stop]
        return [
            int(value) for value in (*box, rows_again, self._columns_again, channels.start, channels.stop)
        ]


def stripes_data(result: Result, cascade: int) -> Data:
    walk = result.walk(cascade)
    numbers = {tensor.name: number for number, tensor in enumerate(walk.tensors)}
    writers = {part.output: part for part in walk.parts}
    output = walk.tensors[numbers[walk.parts[-1].output]]
    return {
        "cascade": cascade_data(walk.cascade) | {"axes": _axes(output.shape)},
        "tensors": [_tensor(tensor, writers.get(tensor.name)) for tensor in walk.tensors],
        "parts": [
            {
                "operator": part.operators[0],
                "title": _title(part),
                "inline": part.inline,
                "inputs": [numbers[name] for name in part.inputs],
                "output": numbers[part.output],
                "propagators": [propagator and _matrix(propagator) for propagator in part.propagators],
            }
            for part in walk.parts
        ],
        "stripes": _stripes(walk),
    }


def _shared(span: range, reached: int) -> int:
    return max(min(span.stop, reached) - span.start, 0)


def _stripes(walk: CascadeWalk) -> list[list[object]]:
    """Each is its part's index, the mark that it writes and the marks that it reads."""
    shapes = {tensor.name: tensor.shape for tensor in walk.tensors}
    markers = [[_Marker(shapes[name]) for name in (part.output, *part.inputs)] for part in walk.parts]
    return [
        [stripe.part, *map(_Marker.mark, markers[stripe.part], (stripe.writes, *stripe.reads))]
        for stripe in walk.stripes
    ]


def _title(part: CascadePart) -> str:
    return f"#{part.operators[0]} {brief_type(part.type)}"


def _tensor(tensor: CascadeTensor, writer: CascadePart | None) -> Data:
    shape = tensor.shape
    rows, columns = (shape[HEIGHT], shape[WIDTH]) if is_image(shape) else (1, 1)
    return {
        "name": short_name(tensor.name, 80),
        "operator": writer.operators[0] if writer else None,
        "title": _title(writer) if writer else None,
        "shape": shape_label(shape),
        "rows": rows,
        "columns": columns,
        "channels": shape[-1] if shape else 1,
        "role": tensor.role,
        "rows_held": tensor.rows_held,
        "size": tensor.size,
    }


def _axes(shape: Shape) -> list[tuple[int, str, int]]:
    """Those along which the user may cut the output, each with its name and size."""
    spatial = [(HEIGHT, "Stripe height"), (WIDTH, "Stripe width")] if is_image(shape) else []
    return [(axis, name, shape[axis]) for axis, name in [*spatial, (len(shape) - 1, "Stripe depth")]]


def _matrix(propagator: Propagator) -> Data:
    *rows, _ = propagator.transform
    named = zip(_axis_names(len(rows)), rows, propagator.offset, strict=True)
    return {
        "columns": [*_axis_names(len(propagator.transform[0]) - 1), "+", "offset"],
        "rows": [[name, *map(str, row), str(offset)] for name, row, offset in named],
    }


def _axis_names(rank: int) -> list[str]:
    return list("NHWC") if rank == 4 else [f"d{axis}" for axis in range(rank)]
