"""Operators on which Vela stops because of what lies around them."""

from npuviz.compiler.ir import Graph, Node
from npuviz.compiler.targets import measures
from npuviz.compiler.targets.allowed import only
from npuviz.compiler.targets.ethos_u.rules_layers import U55_STRIDES, strides_taken
from npuviz.compiler.targets.ethos_u.rules_stops import STOP_WARNING
from npuviz.compiler.targets.rules import FatalInGraph, Rule


def surrounding_rules(u85: bool) -> list[Rule]:
    return [_CHANNEL_PADDING, *([] if u85 else _U55_RULES)]


def _stride_after_a_folded_pad(node: Node, graph: Graph) -> tuple[int, int] | None:
    """Vela folds a PAD into its only reader, unless the first window lies wholly in the padding."""
    if strides_taken(node) in U55_STRIDES or measures.is_padded(node):
        return None
    producer = graph.producer(node.input())
    amounts = measures.integers(producer.node, 1) if producer and producer.node.type == "PAD" else None
    if not amounts or any(amounts[:2] + amounts[6:]) or len(graph.consumers(node.input())) > 1:
        return None
    reads_padding = False
    for axis, (kernel, stride) in enumerate(zip(measures.window(node), node.op.stride, strict=True), 1):
        before, after = amounts[2 * axis : 2 * axis + 2]
        if before >= kernel:
            return None
        unread = (node.input().shape[axis] - kernel) % stride
        reads_padding |= before > 0 or 0 < after - unread < kernel
    return node.op.stride if reads_padding else None


def _truth_values_at_an_end(node: Node, graph: Graph) -> str | None:
    truths = [tensor for tensor in measures.all_tensors(node) if tensor.dtype == "bool"]
    return "bool" if any(tensor in graph.inputs or tensor in graph.outputs for tensor in truths) else None


def _channels_added_to_a_multiplied_depthwise(node: Node, graph: Graph) -> str | None:
    """Vela has the convolution write into the padded tensor, and then takes that depth for its own."""
    data, producer = node.input(), graph.producer(node.input())
    if not producer or producer.node.type != "DEPTHWISE_CONV_2D" or producer.node.op.activation != "NONE":
        return None
    if len(graph.consumers(data)) > 1 or data in graph.outputs or not node.output.rank == data.rank == 4:
        return None
    depth, added = producer.node.input().shape[-1], node.output.shape[-1] - data.shape[-1]
    multiplier = data.shape[-1] // depth
    is_affected = depth > 1 and added >= multiplier > 1 and not data.is_float
    return f"{added}, at a multiplier of {multiplier}" if is_affected else None


_CHANNEL_PADDING = FatalInGraph(
    "channels added after a depthwise convolution with a depth multiplier",
    id="channels-added-after-a-depth-multiplier",
    measure=_channels_added_to_a_multiplied_depthwise,
    allowed=only("fewer than the multiplier"),
    hint="Add the channels with a CONCATENATION, or give Vela --ignore-ops for this operator's type.",
    operators=("PAD", "PADV2", "MIRROR_PAD"),
    warning=STOP_WARNING,
)
_U55_RULES: list[Rule] = [
    FatalInGraph(
        "stride after a PAD",
        id="stride-after-a-pad",
        measure=_stride_after_a_folded_pad,
        allowed=U55_STRIDES,
        hint="Pad the input in the application, use smaller strides, or give Vela --ignore-ops PAD.",
        operators="CONV_2D",
        warning=STOP_WARNING,
    ),
    FatalInGraph(
        "type of a model input or output",
        id="type-of-a-model-input-or-output",
        measure=_truth_values_at_an_end,
        allowed=only("anything but bool"),
        hint="Pass it in or out as int8, and CAST it inside the model.",
        warning=STOP_WARNING,
        while_reading=True,
    ),
]
