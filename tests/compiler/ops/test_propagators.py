"""What a stripe is said to read, against what it does read, for every operator that stripes."""

import random

import numpy as np
import pytest

from npuviz.compiler import ops
from npuviz.compiler.stripes import slices, whole
from tests.compiler.ops.cases import FORMS, drawn_case

WHOLE_ONLY = {
    *(ops.Reshape, ops.Squeeze, ops.ExpandDims, ops.Split, ops.SplitV, ops.Unpack, ops.GatherNd, ops.TopKV2),
    *(ops.SpaceToBatchNd, ops.BatchToSpaceNd, ops.Fill, ops.ShapeOf, ops.Lstm, ops.Svdf),
}
STRIPING = [pytest.param(kind, id=kind.TYPE) for kind in FORMS if kind not in WHOLE_ONLY]


def striping_cases(kind, dtypes, seeds):
    cases = (drawn_case(kind, dtype, seed) for dtype in dtypes for seed in range(seeds))
    found = [case for case in cases if case.node.op.propagators(case.node) is not None]
    assert found
    return found


def some_regions(case, count):
    """Boxes of the output, cut on any axes."""
    draw = random.Random(case.graph.name)

    def span(size):
        start = draw.randrange(size)
        return draw.choice(
            [range(size), range(start, start + 1), range(start, draw.randint(start + 1, size))]
        )

    return [tuple(map(span, case.node.output.shape)) for _ in range(count)]


def box(values, region):
    return values[(*slices(region), ...)]


def dependency_trace(case, port):
    """For each axis and index of an input: the outputs that change when that whole slice of it does."""
    node, arguments = case.node, case.arguments
    kernel, everything, original = node.op.kernel(node), whole(node.output.shape), arguments[port]

    def output(values):
        inputs = ops.stripe_inputs(node, [*arguments[:port], values, *arguments[port + 1 :]], everything)
        return np.asarray(kernel(inputs, everything)[0])

    before = output(original)
    if original.dtype == bool:
        substitutes = [~original]
    elif original.dtype.kind == "f":
        substitutes = [
            abs(original) + 50,
            -abs(original) - 50,
        ]  # A maximum hides a fall, and a minimum a rise.
    else:
        substitutes = [np.zeros_like(original)]  # An index that is always valid.
    for axis, size in enumerate(original.shape):
        for index in range(0, size, size // 16 + 1):
            changed, cut = np.zeros(before.shape, bool), (*[slice(None)] * axis, index)
            for substitute in substitutes:
                values = original.copy()
                values[cut] = substitute[cut]
                changed |= output(values) != before
            yield axis, index, changed


@pytest.mark.parametrize("kind", STRIPING)
def test_a_stripe_equals_that_region_of_the_whole(kind):
    for case in striping_cases(kind, FORMS[kind], seeds=6):
        node, arguments = case.node, case.arguments
        (expected,), kernel = ops.run_node(node, arguments), node.op.kernel(node)
        for region in some_regions(case, 4):
            (stripe,) = kernel(ops.stripe_inputs(node, arguments, region), region)
            np.testing.assert_array_equal(stripe, box(expected, region), f"{case} at {region}", strict=True)


@pytest.mark.parametrize("kind", STRIPING)
def test_regions_cover_every_element_that_matters(kind):
    dependencies = 0
    for case in striping_cases(kind, [min(FORMS[kind], key=lambda dtype: dtype != "float32")], seeds=5):
        regions = some_regions(case, 8)
        for port, read in enumerate(case.node.op.propagators(case.node)):
            if read is None:
                continue
            claims = [(region, read.region(region, case.node.input(port).shape)) for region in regions]
            for axis, index, changed in dependency_trace(case, port):
                for region, claimed in claims:
                    if box(changed, region).any():
                        dependencies += 1
                        assert index in claimed[axis], f"{case}: port {port}, axis {axis}, {region}"
    assert dependencies


@pytest.mark.parametrize("kind", sorted(WHOLE_ONLY, key=lambda kind: kind.TYPE))
def test_the_other_operators_do_not_stripe(kind):
    node = drawn_case(kind, "float32", 0).node
    assert node.op.propagators(node) is None
