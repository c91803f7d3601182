"""Operators that move data."""

from benchmarks.rockchip.cases.drawing import CHANNELS, SIDES, kind


@kind
def concatenation(case):
    first, axis = case.image(), case.pick((1, 1, 1, 2, 3))
    shape = list(case.shape)
    shape[axis] = case.pick((3, 5, 8, 12, 16))
    return case.add("Concat", first, case.tensor(*shape), axis=axis)


@kind
def split(case):
    x, axis = case.image(), case.pick((1, 1, 1, 2, 3))
    cut = case.pick((case.shape[axis] // 2, case.random.randrange(1, case.shape[axis])))
    return case.add("Split", x, case.integers([cut, case.shape[axis] - cut]), axis=axis, outputs=2)


@kind
def slicing(case):
    x, axis = case.image(), case.pick((1, 1, 2, 3))
    start, step = case.random.randrange(case.shape[axis] // 2), case.pick((1, 1, 1, 2))
    end = case.random.randrange(start + 2, case.shape[axis] + 1)
    return case.add("Slice", x, *(case.integers([number]) for number in (start, end, axis, step)))


@kind
def channel_padding(case):
    before, after = case.variant((0, 0, 0, 3, 8, 4)), case.pick((0, 3, 4, 8, 16))
    return case.add("Pad", case.image(), case.integers([0, before, 0, 0, 0, after or 5 * (not before), 0, 0]))


@kind
def padding(case):
    case.batches = 0.2
    x, amount = case.image(), case.pick((1, 2, 3, 4))
    mode = case.variant(("constant", "constant", "reflect", "reflect", "edge"))
    fill = [case.constant(case.pick((0, 0.5)))] if mode == "constant" else []
    return case.add("Pad", x, case.integers([0, 0, amount, amount] * 2), *fill, mode=mode)


@kind
def resize(case):
    case.batches = 0.1
    x, mode = case.image(side=case.pick((1, 4, 8, 8, 10, 16, 20))), case.pick(("nearest", "linear", "linear"))
    side = max(int(case.shape[2] * case.variant((2, 2, 2, 3, 4, 8, 16, 0.5, 0.25, 1.5))), 2)
    transformations = ("half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric")
    attributes = {"coordinate_transformation_mode": case.pick(transformations)}
    if mode == "nearest":
        attributes = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    return case.add(
        "Resize", x, "", "", case.integers([*case.shape[:2], side, side]), mode=mode, **attributes
    )


@kind
def transpose(case):
    if case.random.random() < 0.25:
        return case.add("Transpose", case.tokens(), perm=[0, 2, 1])
    orders = ([0, 2, 3, 1], [0, 2, 3, 1], [0, 3, 1, 2], [0, 1, 3, 2], [0, 2, 1, 3], [0, 3, 2, 1])
    return case.add("Transpose", case.image(), perm=case.variant(orders))


@kind
def reshape(case):
    x = case.image(case.pick((4, 8, 12, 16, 32, 64)), case.pick((8, 10, 14, 16, 20)))
    _, channels, height, width = case.shape
    shapes = (
        (1, channels, 1, -1),
        (1, channels, height // 2, -1),
        (1, channels, -1),
        (1, channels // 2, -1, width),
        (1, channels * 2, -1, width),
        (1, 4, channels // 4, -1),
        (1, -1, 1, 1),
        (1, -1),
    )
    return case.add("Reshape", x, case.integers(case.variant(shapes)))


@kind
def channel_shuffle(case):
    x, groups = case.image(case.pick((16, 24, 32, 48))), case.pick((2, 4))
    _, channels, *sides = case.shape
    parts = case.add("Reshape", x, case.integers([1, groups, channels // groups, *sides]))
    return case.add("Reshape", case.add("Transpose", parts, perm=[0, 2, 1, 3, 4]), case.integers(case.shape))


@kind
def detection_head(case):
    x = case.image(case.pick((8, 12, 16, 24)))
    case.convolves_after = False
    return case.add("Reshape", case.add("Transpose", x, perm=[0, 2, 3, 1]), case.integers([1, -1, 4]))


@kind
def pixel_shuffle(case):
    block = case.pick((2, 2, 3, 4))
    if case.pick((True, False)):
        return case.add("SpaceToDepth", case.image(side=block * case.pick((4, 8))), blocksize=block)
    x = case.image(block * block * case.pick((1, 3, 4, 8)))
    return case.add("DepthToSpace", x, blocksize=block, mode=case.pick(("DCR", "CRD")))


@kind
def gather(case):
    x, axis = case.image(), case.pick((1, 1, 2, 3))
    indices = [case.random.randrange(case.shape[axis]) for _ in range(case.pick((1, 3, 4, 8)))]
    return case.add("Gather", x, case.integers(indices), axis=axis)


@kind
def repetition(case):
    channels, side = case.pick(CHANNELS), case.pick(SIDES)
    if case.pick((True, False)):
        return case.add(
            "Tile", case.image(), case.integers(case.pick(([1, 2, 1, 1], [1, 1, 2, 2], [1, 1, 1, 3])))
        )
    shape = case.pick(((1, channels, 1, 1), (1, 1, side, side), (1, channels, 1, side)))
    return case.add("Expand", case.tensor(*shape), case.integers([1, channels, side, side]))
