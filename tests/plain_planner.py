"""A slow, plain planner for small networks of windows and additions, for the real one to agree with.

It tries every way to group the operators, at every stripe height, and counts rows one iteration at a time. It
shares with the real planner only the order of the operators, the size of their encoded weights and
the target's cost model.
"""

import itertools
import math
from fractions import Fraction
from functools import cache

import numpy as np

from npuviz.compiler.targets.cost import Access, StripeQuery

HEIGHTS = [Fraction(1, 8), Fraction(1, 4), Fraction(1, 2), 1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48]
BRICK = ALIGNMENT = 16
MOST_MOVE_COPIES = 32
WEIGHT_MARGIN = 0.05


def pareto(points):
    kept = []
    for size, cycles in sorted(set(points)):
        if not kept or cycles < kept[-1][1]:
            kept.append((size, cycles))
    return kept


def groupings(count):
    """Every way to cut range(count) into consecutive runs."""
    for cuts in itertools.product((False, True), repeat=count - 1):
        bounds = [0, *itertools.compress(range(1, count), cuts), count]
        yield [range(*pair) for pair in itertools.pairwise(bounds)]


def frontier(count, choices):
    """`choices(run)` gives the (bytes, cycles) of each way to do a run of operators."""
    choices, points = cache(choices), []
    for runs in groupings(count):
        so_far = [(0, 0)]
        for run in runs:
            so_far = pareto((max(a[0], b[0]), a[1] + b[1]) for a in so_far for b in choices(run))
        points += so_far
    return pareto(points)


def aligned(size):
    return -(-size // ALIGNMENT) * ALIGNMENT


def window(node):
    """Stride, height and top padding."""
    if node.type == "ADD":
        return 1, 1, 0
    return node.op.arithmetic.window.stride[0], node.op.arithmetic.window.size[0], -node.op.origin[0]


class PlainPlanner:
    def __init__(self, nodes, weight_bytes, graph, target):
        self.nodes, self.weight_bytes, self.graph, self.target = nodes, weight_bytes, graph, target
        self.born = dict.fromkeys(graph.inputs, -1) | {node.output: i for i, node in enumerate(nodes)}
        self.dies = {tensor: i for i, node in enumerate(nodes) for tensor in node.runtime_inputs}
        self.dies |= dict.fromkeys(graph.outputs, len(nodes))
        self.stripe_cycles = cache(self._stripe_cycles)

    def choices(self, run):
        inner = [t for t in self.born if self.born[t] in run and self.dies[t] in run]
        whole = [
            t for t in self.born if self.born[t] <= run[-1] and self.dies[t] >= run[0] and t not in inner
        ]
        weights = [self.weight_bytes[index] for index in run if self.weight_bytes[index]]
        loads = sum(self.copy_cycles(size, self.target.memory.constants) for size in weights)
        buffers = sum(aligned(size + int(size * WEIGHT_MARGIN)) for size in weights)
        rows = self.nodes[run[-1]].output.shape[1]
        points = []
        for stripe in [None, *(stripe for stripe in HEIGHTS if stripe < rows)]:
            turns = self.turns(run, stripe)
            size = sum(map(self.size, whole)) + sum(self.ring_size(tensor, run, turns) for tensor in inner)
            for buffered in (False, True):
                heights = ((i, len(turn[i])) for turn in turns for i in run if turn[i])
                cycles = sum(self.stripe_cycles(*stripe, buffered) for stripe in heights) + loads * buffered
                for saved, moving in self.overlaps(run, turns):
                    points.append((size + buffers * buffered - saved, cycles + moving))
        return pareto(points)

    def turns(self, run, stripe):
        """For each iteration, the rows that each operator computes."""
        rows = {index: self.nodes[index].output.shape[1] for index in run}
        if stripe is None:
            return [{index: range(rows[index]) for index in run}]
        done, turns = dict.fromkeys(run, 0), []
        for turn in itertools.count(-math.ceil(rows[run[-1]] / stripe)):
            progress = {}
            for index in reversed(run):
                wanted = []
                for reader in self.readers(self.nodes[index].output, run):
                    stride, height, top = window(self.nodes[reader])
                    wanted.append((progress[reader] - 1) * stride + height - top)
                progress[index] = max(wanted, default=turn * stripe * Fraction(rows[index], rows[run[-1]]))
            reached = {index: min(max(math.floor(progress[index]), 0), rows[index]) for index in run}
            turns.append({index: range(done[index], reached[index]) for index in run})
            done = reached
            if done == rows:
                break
        return turns

    def readers(self, tensor, run):
        return [index for index in run if tensor in self.nodes[index].runtime_inputs]

    def oldest_needed(self, index, turn):
        """The first input row that an operator has yet to use as an iteration begins."""
        node = self.nodes[index]
        stride, _, top = window(node)
        return (
            math.inf
            if turn[index].start == node.output.shape[1]
            else max(turn[index].start * stride - top, 0)
        )

    def ring_size(self, tensor, run, turns):
        written = [turn[self.born[tensor]] for turn in turns]
        needed = [min(self.oldest_needed(i, turn) for i in self.readers(tensor, run)) for turn in turns]
        rows = max(new.stop - min(new.start, old) for new, old in zip(written, needed, strict=True))
        return aligned(rows * self.row_size(tensor))

    def overlaps(self, run, turns):
        """Bytes saved and cycles added, without and with the output written over the largest dying input."""
        yield 0, 0
        inputs = [t for index in reversed(run) for t in self.nodes[index].runtime_inputs]
        dying = [t for t in inputs if self.born[t] < run[0] and self.dies[t] in run]
        if not dying:
            return
        source, output, shift = max(dying, key=self.size), self.nodes[run[-1]].output, 0
        for turn, following in itertools.zip_longest(turns, turns[1:]):
            for reader in self.readers(source, run):
                if moment := turn if reader == run[-1] else following:
                    needed = self.oldest_needed(reader, moment) * self.row_size(source)
                    shift = max(shift, turn[run[-1]].stop * self.row_size(output) - needed)
        cycles = 0
        moves = shift and self.born[source] >= 0
        shift = aligned(max(shift, self.size(source) // MOST_MOVE_COPIES) if moves else shift)
        if moves:
            pieces = [min(shift, left) for left in range(self.size(source), 0, -shift)]
            cycles = sum(self.copy_cycles(piece, self.target.memory.sram) for piece in pieces)
        yield min(self.size(output) - shift, self.size(source)), cycles

    def is_bricked(self, tensor):
        users = [node for node in self.graph.nodes if tensor in (*node.inputs, *node.outputs)]
        is_flat = tensor.shape[3] < BRICK // 2 and any(node.type == "ADD" for node in users)
        return not is_flat and tensor not in (*self.graph.inputs, *self.graph.outputs)

    def row_size(self, tensor):
        _, _, width, depth = tensor.shape
        return width * (-(-depth // BRICK) * BRICK if self.is_bricked(tensor) else depth)

    def size(self, tensor):
        return aligned(tensor.shape[1] * self.row_size(tensor))

    def copy_cycles(self, size, source):
        return math.ceil(
            self.target.cost.transfer(np.array([size]), source, self.target.memory.sram, False)[0]
        )

    def _stripe_cycles(self, index, height, buffered):
        node, memory = self.nodes[index], self.target.memory
        query = StripeQuery(
            node=node,
            work=node.op.work(node),
            rows=np.array([height]),
            columns=node.output.shape[2],
            channels=node.output.shape[3],
            inputs=tuple(
                None if t.is_constant else Access(memory.sram, self.is_bricked(t)) for t in node.inputs
            ),
            output=Access(memory.sram, self.is_bricked(node.output)),
            weights=(memory.sram if buffered else memory.constants) if self.weight_bytes[index] else None,
            weight_bytes=self.weight_bytes[index],
        )
        return math.ceil(self.target.cost.stripe(query).cycles[0])
