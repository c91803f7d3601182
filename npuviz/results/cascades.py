"""A schedule's cascades, as a table and stripe by stripe."""

from npuviz.compiler.cascade.parts import Part
from npuviz.compiler.cascade.plan import Plan, ring_bytes
from npuviz.compiler.cascade.schedule import Schedule, stripe_shape
from npuviz.compiler.ir import Tensor
from npuviz.compiler.program.layout import HEIGHT, WIDTH, is_image
from npuviz.results.memory_map import source_operators
from npuviz.results.records import Cascade, CascadePart, CascadeTensor, CascadeWalk, Stripe
from npuviz.results.table import Table


def list_cascades(schedule: Schedule, also_steps: frozenset[int]) -> Table[Cascade]:
    """`also_steps` stay listed although they run whole, so that ids survive a user's changes."""
    steps = [step for step, plan in enumerate(schedule.plans) if step in also_steps or _is_cascade(plan)]
    return Table(_describe(number, step, schedule.plans[step]) for number, step in enumerate(steps))


def walk_cascade(schedule: Schedule, cascade: Cascade) -> CascadeWalk:
    plan = schedule.plans[cascade.step]
    parts = [plan.part(index) for index in plan.members]
    bands = [plan.bands(index) for index in plan.members]
    stripes = []
    for band_index in range(len(bands[-1])):
        for index, rows in plan.stripes():
            position = index - plan.first
            region = parts[position].region(rows, *bands[position][band_index])
            reads = tuple(
                read.region(region) for read in parts[position].reads if not read.tensor.is_constant
            )
            stripes.append(Stripe(position, region, reads))
    used = dict.fromkeys(tensor for part in parts for tensor in part.operands if not tensor.is_constant)
    return CascadeWalk(
        cascade=cascade,
        tensors=tuple(_tensor(tensor, plan) for tensor in used),
        parts=tuple(_part(plan.part(index), index in schedule.sequence.inline) for index in plan.members),
        stripes=tuple(stripes),
    )


def _is_cascade(plan: Plan) -> bool:
    if plan.striping.sequence.inline.issuperset(plan.members):
        return False
    cut = plan.banding.cut
    return (
        plan.first < plan.last or len(plan.heights(plan.last)) > 1 or (cut is not None and cut.axis == WIDTH)
    )


def _describe(number: int, step: int, plan: Plan) -> Cascade:
    return Cascade(
        id=number,
        operators=source_operators(map(plan.part, plan.members)),
        stripe_shape=stripe_shape(plan),
        stripes=len(plan.heights(plan.last)) * len(plan.bands(plan.last)),
        step=step,
        buffering="recompute" if plan.striping.recompute else "rolling",
        weights=plan.weights,
        overwrites_input=plan.overlap is not None,
        sram_bytes=plan.sram_bytes,
        npu_cycles=plan.cycles,
    )


def _tensor(tensor: Tensor, plan: Plan) -> CascadeTensor:
    storage = plan.striping.sequence.storage(tensor)
    if ring := plan.rings().get(storage):
        size = ring_bytes(storage, ring, plan.homes.memory.alignment)
        return CascadeTensor(tensor.name, tensor.shape, "rolling", ring[HEIGHT], size)
    role = "output" if any(tensor in plan.part(index).writes for index in plan.members) else "input"
    rows = tensor.shape[HEIGHT] if is_image(tensor.shape) else 1
    return CascadeTensor(tensor.name, tensor.shape, role, rows, storage.size)


def _part(part: Part, inline: bool) -> CascadePart:
    reads = [read for read in part.reads if not read.tensor.is_constant]
    return CascadePart(
        type=part.node.type,
        operators=part.node.sources,
        inputs=tuple(read.tensor.name for read in reads),
        output=part.writes[0].name,
        propagators=tuple(read.propagator for read in reads),
        inline=inline,
    )
