"""Putting command streams in place of NPU operators, as TFLite Micro's Ethos-U kernel takes them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from npuviz import __version__
from npuviz.compiler.builder.constants import constant
from npuviz.compiler.builder.names import Names
from npuviz.compiler.ir import Graph, Node, Role, Tensor
from npuviz.formats.streams import ALIGNMENT
from npuviz.formats.tflite.origins import NodeOrigin, OperatorCode
from npuviz.formats.tflite.precompiled import ETHOS_U_OPERATOR, OUR_DESCRIPTION
from npuviz.formats.tflite.schema import OPERATOR_CODES
from npuviz.formats.tflite.tensors import NO_BYTES
from npuviz.formats.tflite.writer import write_tflite

# The flexbuffer integer 1, by which the kernel knows the operator for its own.
_OPTIONS = np.array([1, 4, 1], np.uint8)


class NpuCall(NamedTuple):
    """One NPU partition. State that it updates is among both its inputs and its outputs."""

    payload: bytes
    inputs: Sequence[Tensor]
    outputs: Sequence[Tensor]


def link(
    source: Graph,
    steps: Sequence[Node | NpuCall],
    constants: bytes,
    offsets: Mapping[str, int],
    scratch_bytes: int,
    fast_bytes: int | None = None,
) -> bytes:
    """The file that runs `steps` in order, with the ends, signatures and other subgraphs of `source`.

    The streams find `constants` in region 0 and the arena in region 1. Region 2 is the fast memory, or
    the arena again if `fast_bytes` is None. Tensors are matched by name, as in `offsets`.
    """
    used = [tensor for step in steps for tensor in (*step.inputs, *step.outputs) if tensor is not None]
    by_name = {tensor.name: tensor for tensor in (*used, *source.inputs, *source.outputs)}
    same = {tensor: by_name[tensor.name] for tensor in used}
    names = Names(by_name)
    # A tensor with no bytes would be given no address, and the driver checks each one.
    read_only = constant(names.fresh("read_only"), np.frombuffer(constants or bytes(ALIGNMENT), np.uint8))
    scratch = _scratch(names.fresh("scratch"), scratch_bytes)
    fast = scratch if fast_bytes is None else _scratch(names.fresh("scratch_fast"), fast_bytes)

    def as_node(step: Node | NpuCall) -> Node:
        if isinstance(step, Node):
            return step
        for tensor in (*step.inputs, *step.outputs):
            assert offsets[tensor.name] % ALIGNMENT == 0, f"the driver refuses the address of {tensor.name!r}"
        stream = constant(names.fresh("ethos_u_command_stream"), np.frombuffer(step.payload, np.uint8))
        return _ethos_u_node((stream, read_only, scratch, fast, *step.inputs), tuple(step.outputs))

    graph = replace(source, nodes=tuple(as_node(step).substituted(same) for step in steps))
    return write_tflite(
        graph,
        description=f"{OUR_DESCRIPTION} {__version__}",
        offsets={**offsets, scratch.name: 0, fast.name: 0},
    )


def _scratch(name: str, size: int) -> Tensor:
    return Tensor(name, (max(size, ALIGNMENT),), "uint8", role=Role.VARIABLE)


def _ethos_u_node(inputs: tuple[Tensor, ...], outputs: tuple[Tensor, ...]) -> Node:
    origin = NodeOrigin(
        code=OperatorCode(OPERATOR_CODES["CUSTOM"], ETHOS_U_OPERATOR.name, 1),
        op=ETHOS_U_OPERATOR,
        dtypes=tuple(tensor.dtype for tensor in (*inputs, *outputs)),
        options=None,
        options_2=None,
        custom_options=_OPTIONS,
        custom_format=0,
        mutating_inputs=NO_BYTES,
        intermediates=(),
    )
    return Node(ETHOS_U_OPERATOR, inputs, outputs, origin=origin)
