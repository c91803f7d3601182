"""Groups of operators, and sizes, from well-known networks."""

from benchmarks.rockchip.cases.drawing import kind


@kind
def large_head(case):
    """The sizes that detectors and segmenters have at their outputs."""
    form, side = (
        case.variant(("last", "first", "swap", "anchors", "scores", "grid")),
        case.pick((40, 80, 96, 160)),
    )
    if form == "anchors":
        return case.add(
            "Transpose", case.tensor(1, case.pick((6, 84)), case.pick((2100, 8400))), perm=[0, 2, 1]
        )
    if form == "scores":
        return case.add("Softmax", case.tensor(1, case.pick((4200, 16800)), 2), axis=2)
    if form == "grid":
        parts = case.add("Reshape", case.image(18, side), case.integers([1, 3, 6, side, side]))
        return case.add("Transpose", parts, perm=[0, 1, 3, 4, 2])
    order = {"last": [0, 2, 3, 1], "first": [0, 3, 1, 2], "swap": [0, 1, 3, 2]}[form]
    return case.add("Transpose", case.image(case.pick((4, 16)), side), perm=order)


@kind
def attention(case):
    x, heads, add = case.tokens(), case.pick((2, 4)), case.add
    _, length, width = case.shape
    apart = case.integers([1, length, heads, width // heads])
    query, key, value = (
        add("Transpose", add("Reshape", add("MatMul", x, case.weights(width, width)), apart), perm=order)
        for order in ([0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3])
    )
    scores = add("Softmax", add("Div", add("MatMul", query, key), case.constant(4)), axis=-1)
    joined = add("Transpose", add("MatMul", scores, value), perm=[0, 2, 1, 3])
    return add("MatMul", add("Reshape", joined, case.integers(case.shape)), case.weights(width, width))


@kind
def pyramid_pool(case):
    """YOLO's SPP, and the large pools of PSPNet."""
    x, kernel = case.image(side=case.pick((20, 32, 40))), case.variant((5, 9, 13, 10, 16))
    stride, pad = (1, kernel // 2) if kernel % 2 else (kernel, 0)
    name = case.pick(("MaxPool", "MaxPool", "AveragePool"))
    counting = {"count_include_pad": 1} if name == "AveragePool" else {}
    return case.add(name, x, kernel_shape=[kernel] * 2, strides=[stride] * 2, pads=[pad] * 4, **counting)


@kind
def focus(case):
    """The four strided slices that start YOLOv5 and YOLOX."""
    x, numbers = case.image(case.pick((3, 3, 8)), case.pick((16, 32))), case.integers

    def every_other(tensor, start, axis):
        return case.add("Slice", tensor, numbers([start]), numbers([2**31]), numbers([axis]), numbers([2]))

    parts = [every_other(every_other(x, row, 2), column, 3) for column in (0, 1) for row in (0, 1)]
    return case.add("Conv", case.add("Concat", *parts, axis=1), case.weights(16, 4 * case.shape[1], 3, 3))
