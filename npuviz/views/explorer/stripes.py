"""One cascade, stripe by stripe."""

from collections.abc import Sequence

from npuviz.compiler.ir import Shape
from npuviz.compiler.program.layout import HEIGHT, WIDTH, is_image
from npuviz.compiler.stripes import Propagator
from npuviz.results import Result
from npuviz.results.records import CascadePart, CascadeTensor
from npuviz.text.labels import counted, shape_label, short_name
from npuviz.views.explorer.common import Data
from npuviz.views.explorer.drawing import brief_type
from npuviz.views.explorer.schedule import cascade_data
from npuviz.views.stripe_steps import (
    StripeAccess,
    StripeStep,
    middle_step,
    plane,
    stored_at_first,
    stripe_steps,
    sum_of_sizes,
)

_READS_NAMED = 2


def stripes_data(result: Result, cascade: int) -> Data:
    walk = result.walk(cascade)
    numbers = {tensor.name: number for number, tensor in enumerate(walk.tensors)}
    writers = {part.output: part for part in walk.parts}
    output = walk.tensors[numbers[walk.parts[-1].output]]
    tensors = [
        _tensor(tensor, writers.get(tensor.name), walk.cascade.overwrites_input and tensor is output)
        for tensor in walk.tensors
    ]
    steps = list(stripe_steps(walk))
    return {
        "cascade": cascade_data(walk.cascade) | {"axes": _axes(output.shape)},
        "tensors": tensors,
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
        "remark": sum_of_sizes(walk),
        "stored": stored_at_first(walk),
        "opening_step": middle_step(steps),
        "steps": [
            {
                "part": step.part,
                "stripe": step.stripe,
                "areas": step.areas,
                "stored": step.stored,
                "sentences": _sentences(step, tensors),
            }
            for step in steps
        ],
    }


def _sentences(step: StripeStep, tensors: Sequence[Data]) -> list[str]:
    write, again = step.write, step.write.rows_again
    sentences = [
        f"Writes {_extent(write, tensors[write.tensor])}"
        + f", {counted(again, 'row')} recomputed" * bool(again)
    ]
    for read in step.reads[:_READS_NAMED]:
        tensor, halo = tensors[read.tensor], f", {read.rows_again} as halo" * bool(read.rows_again)
        sentences.append(f"Reads {_extent(read, tensor)} of {tensor['title'] or 'the input'}{halo}")
    if rest := len(step.reads[_READS_NAMED:]):
        sentences.append(f"and {counted(rest, 'more input')}")
    return sentences


def _extent(access: StripeAccess, tensor: Data) -> str:
    if not access.rows:
        return "only padding"
    spans = {"row": access.rows, "column": access.columns, "channel": access.channels}
    return ", ".join(
        f"{noun} {span[0]}" if len(span) == 1 else f"{noun}s {span[0]}\N{EN DASH}{span[-1]}"
        for noun, span in spans.items()
        if noun == "row" or 0 < len(span) < tensor[f"{noun}s"]
    )


def _title(part: CascadePart) -> str:
    return f"#{part.operators[0]} {brief_type(part.type)}"


def _tensor(tensor: CascadeTensor, writer: CascadePart | None, is_over_input: bool) -> Data:
    shape = tensor.shape
    rows, columns = plane(shape)
    whole = "over the input" if is_over_input else f"whole {tensor.role}"
    return {
        "name": short_name(tensor.name, 80),
        "operator": writer.operators[0] if writer else None,
        "title": _title(writer) if writer else None,
        "shape": shape_label(shape),
        "rows": rows,
        "columns": columns,
        "channels": shape[-1] if shape else 1,
        "kept": f"holds {counted(tensor.rows_held, 'row')}" if tensor.role == "rolling" else whole,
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
