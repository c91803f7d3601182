"""Reductions and normalisations."""

from benchmarks.rockchip.cases.drawing import kind


@kind
def reduction(case):
    name = case.variant(
        ("ReduceMean", "ReduceMean", "ReduceSum", "ReduceSum", "ReduceMax", "ReduceMin", "ReduceL2")
    )
    x, axes = case.image(), case.pick(([1], [1], [2, 3], [2, 3], [2], [3]))
    keep = case.pick((1, 1, 0))
    if name == "ReduceSum":
        return case.add(name, x, case.integers(axes), keepdims=keep)
    return case.add(name, x, axes=axes, keepdims=keep)


@kind
def arg_max(case):
    return case.add("ArgMax", case.image(), axis=1)


@kind
def softmax(case):
    form = case.variant(("scores", "tokens", "image", "image"))
    if form == "scores":
        return case.add("Softmax", case.tensor(1, case.pick((2, 10, 1000))), axis=1)
    if form == "tokens":
        return case.add("Softmax", case.tokens(), axis=-1)
    return case.add("Softmax", case.image(), axis=case.pick((1, 1, 2, 3)))


@kind
def layer_norm(case):
    x, add = case.pick((case.tokens, case.tokens, case.image))(), case.add
    scale, shift = case.positive(case.shape[-1]), case.positive(case.shape[-1])
    if case.pick((True, False)):
        return add("LayerNormalization", x, scale, shift, axis=-1, epsilon=1e-5)
    centred = add("Sub", x, add("ReduceMean", x, axes=[-1]))
    variance = add("ReduceMean", add("Pow", centred, case.constant(2)), axes=[-1])
    normal = add("Div", centred, add("Sqrt", add("Add", variance, case.constant(1e-5))))
    return add("Add", add("Mul", normal, scale), shift)


@kind
def other_norm(case):
    x, name = (
        case.image(),
        case.variant(("BatchNormalization", "InstanceNormalization", "LRN", "LpNormalization")),
    )
    count = {"BatchNormalization": 4, "InstanceNormalization": 2}.get(name, 0)
    attributes = {"LRN": {"size": 5}, "LpNormalization": {"axis": 1}}.get(name, {})
    return case.add(name, x, *(case.positive(case.shape[1]) for _ in range(count)), **attributes)
