"""Vela's streams on the emulator, against LiteRT and TFLite Micro. `benchmarks/streams.py` runs them all."""

import numpy as np
import pytest

import npuviz as nv
from npuviz.backends.ethos_u import execute
from npuviz.backends.ethos_u.execute import Emulator
from npuviz.backends.ethos_u.faults import StreamError
from npuviz.compiler import ops
from npuviz.compiler.targets.ethos_u.operation import Operation, Rounding
from tests import single_operators as single
from tests.backends.ethos_u.comparison import Original, compare
from tests.backends.ethos_u.records import (
    SIZE,
    THREE_BY_THREE,
    U55,
    U65,
    convolution,
    dma,
    image,
    pool,
    read_back,
    table_load,
)
from tests.backends.ethos_u.vela_files import compile_with_vela, partitions, some_cases
from tests.compiler.ops.cases import drawn_case
from tests.shared import shared_model, shared_path


def instructions_if_exact(original, target, *options, reference="litert", at_least=1):
    compiled = compile_with_vela(original.contents, f"ethos-{target}", *options)
    outcome = compare(original, getattr(original, reference), *compiled)
    assert outcome.different == {}
    assert len(outcome.equal) >= at_least
    return [each for partition in partitions(compiled.contents) for each in partition.instructions]


def operations(instructions):
    return [each for each in instructions if isinstance(each, Operation)]


@pytest.mark.parametrize(
    ("model", "target", "tensors"),
    [
        ("mlperf_vww", "u55-32", 30),
        ("mcunet_detection", "u55-64", 70),
        ("mlperf_kws", "u55-256", 12),
        ("mlperf_resnet8", "u65-512", 15),
        ("seanet_conv_int16", "u65-256", 1),
        ("mlperf_resnet8", "u85-128", 15),
        ("mobilenet_v1_025_128_uint8", "u85-256", 30),
        ("mlperf_kws", "u85-512", 12),
        ("micro_speech", "u85-1024", 3),
        ("mlperf_vww", "u85-2048", 30),
    ],
)
def test_shared_models_with_their_inner_tensors(model, target, tensors):
    original = Original(shared_model(model).read_bytes())
    instructions_if_exact(original, target, "--optimise", "Size", at_least=tensors)


def test_the_comparison_sees_one_wrong_inner_value():
    original = Original(shared_model("mlperf_kws").read_bytes())
    name = original.graph.nodes[3].output.name
    wrong = original.litert[name].copy()
    wrong[0, 7, 3, 11] ^= 1
    compiled = compile_with_vela(original.contents, "ethos-u55-256", "--optimise", "Size")
    assert compare(original, original.litert | {name: wrong}, *compiled).different == {name: None}


@pytest.mark.parametrize("target", ["u55-128", "u85-256"])
@pytest.mark.parametrize("model", ["mlperf_ad01", "mnist_lstm"])
def test_where_litert_rounds_otherwise_the_values_are_tflite_micros(model, target):
    original = Original(shared_model(model).read_bytes())
    instructions_if_exact(original, target, reference="tflite_micro", at_least=3)


@pytest.mark.parametrize("name", ["kws_micronet", "person_int8", "rnnoise"])
def test_vendors_files(name):
    original = Original(shared_path(f"vendors/{name}.tflite").read_bytes())
    outcome = compare(original, original.litert, shared_path(f"vendors/{name}_vela.tflite").read_bytes())
    assert (len(outcome.equal), outcome.different) == (len(original.graph.outputs), {})


@pytest.mark.parametrize(
    ("kind", "dtype", "seed", "target", "used"),
    [
        (ops.Logistic, "int16", 0, "u85-256", "sum_pool"),
        (ops.Tanh, "int16", 0, "u85-256", "sum_pool"),
        (ops.Tanh, "int16", 0, "u55-64", "average_pool"),
        (ops.Exp, "int16", 0, "u85-256", "sum_pool"),
        (ops.Abs, "int8", 0, "u85-256", "abs"),
        (ops.Abs, "int8", 0, "u65-256", "abs"),
        (ops.LogicalNot, "bool", 0, "u85-256", "not"),
        (ops.LogicalOr, "bool", 0, "u85-256", "or"),
        (ops.LeakyRelu, "int16", 0, "u85-256", "leaky_relu"),
        (ops.LeakyRelu, "int16", 0, "u65-256", "max"),
        (ops.Prelu, "int8", 0, "u85-256", "min"),
        (ops.Equal, "int8", 0, "u85-256", "equal"),
        (ops.Less, "int8", 0, "u85-256", "greater"),
        (ops.LessEqual, "int8", 0, "u85-256", "greater_equal"),
        (ops.Div, "int32", 2, "u85-256", "div"),
        (ops.Select, "int8", 0, "u85-256", "and_not"),
        (ops.ReduceMin, "int8", 4, "u85-256", "min_pool"),
        (ops.ArgMax, "int8", 0, "u85-256", "argmax_x"),
        (ops.TransposeConv, "int8", 0, "u65-256", "convolution"),
        (ops.BatchMatMul, "int8", 0, "u85-256", "matmul"),
        (ops.ResizeBilinear, "int8", 0, "u85-256", "resize_bilinear"),
        (ops.ResizeNearest, "int8", 0, "u85-256", "resize_nearest"),
        (ops.Concatenation, "int32", 0, "u85-256", "null_pool"),
        (ops.MirrorPad, "int16", 1, "u85-256", "sum_pool"),
        (ops.MirrorPad, "int16", 1, "u65-256", "average_pool"),
        (ops.Transpose, "int8", 7, "u85-256", "sum_pool"),
        (ops.ReverseV2, "int8", 4, "u85-256", "sum_pool"),
    ],
    ids=lambda each: getattr(each, "TYPE", None),
)
def test_drawn_operators(kind, dtype, seed, target, used):
    case = drawn_case(kind, dtype, seed)
    instructions = instructions_if_exact(Original(case.tflite(), case.inputs), target)
    assert used in {each.arithmetic.kind for each in operations(instructions)}


@pytest.mark.parametrize(
    ("name", "target"),
    [("max_pool_2d_075", "u85-256"), ("softmax_002", "u55-128"), ("arg_max_012", "u55-128")],
)
def test_shared_cases(name, target):
    contents = some_cases(shared_path(f"operators/{name[:-4]}.tflite").read_bytes(), name.__eq__)
    assert len(operations(instructions_if_exact(Original(contents), target))) > 3


def lone(op, *inputs, given=None):
    return Original(single.model(single.node(op, *inputs)).to_bytes(), given)


@pytest.mark.parametrize("order", [(0, 2, 1, 3), (0, 1, 3, 2), (0, 2, 3, 1), (0, 3, 1, 2), (0, 3, 2, 1)])
def test_the_u85_transposes_as_it_writes(order):
    original = lone(ops.Transpose(), single.data((1, 5, 7, 19)), single.integers(*order))
    assert len(operations(instructions_if_exact(original, "u85-256"))) == 1


@pytest.mark.parametrize("axis", [1, 2, 3])
def test_the_u85_reverses_and_finds_a_maximum_along_each_axis(axis):
    data = single.data((1, 5, 7, 19))
    instructions_if_exact(lone(ops.ReverseV2(), data, single.integers(axis)), "u85-256")
    instructions_if_exact(lone(ops.ArgMax("int32"), data, single.constant((), "int32", axis)), "u85-256")


@pytest.mark.parametrize(("dtype", "batches"), [("int32", ()), ("int64", ()), ("int32", (2,))])
def test_a_gather_is_an_indexed_dma(dtype, batches):
    numbers, axis = np.random.default_rng(0), len(batches)
    given = (
        numbers.integers(-99, 99, (*batches, 10, 12), np.int8),
        numbers.integers(0, 10, (*batches, 5), dtype),
    )
    original = lone(
        ops.Gather(axis, axis), *(single.data(each.shape, each.dtype.name) for each in given), given=given
    )
    (partition,) = partitions(compile_with_vela(original.contents, "ethos-u85-256").contents)
    assert partition.instructions[0].indices.side == "source"
    found = partition.run(dict(zip(("values", "indices"), given, strict=True)))  # Vela renames them.
    assert np.array_equal(found["output"].ravel(), original.litert[original.graph.outputs[0].name].ravel())


@pytest.mark.parametrize(
    ("target", "values", "sparse"),
    [("256", 3, False), ("256", 200, False), ("256", 200, True), ("1024", 12, False), ("1024", 3, True)],
)
def test_the_u85s_fast_and_sparse_weights(target, values, sparse):
    numbers = np.random.default_rng(0)
    weights = numbers.choice(np.arange(values) - values // 2, (96, 1, 1, 256)).astype(np.int8)
    weights[..., ::2] *= not sparse
    filters = single.constant(weights.shape, value=weights, scale=0.01 / values)
    original = lone(ops.Conv2D(), single.data((1, 2, 4, 256)), filters, single.constant((96,), "int32"))
    memory = (
        "--config",
        "Arm/vela.ini",
        "--system-config",
        "Ethos_U85_SYS_DRAM_High",
        "--memory-mode",
        "Sram_Only",
    )
    (layer,) = operations(instructions_if_exact(original, f"u85-{target}", *memory))
    assert (layer.sparse_weights, layer.fast_weights) == (sparse, True)


def test_a_u65_dma_that_skips_bytes_after_each_row():
    """Vela 5.0 writes these for TILE."""
    registers = {0x130: 0, 0x131: 1 | 1 << 9, 0x132: 3}
    words = [code | value << 16 for code, value in registers.items()] + [0x4032, 2, 0x4033, 3, 0x10, 0]
    memory = regions(bytes(range(1, 7)))
    Emulator(U65, read_back(U65, np.array(words, "<u4").tobytes())).run(memory)
    assert memory[1][:13].tolist() == [1, 2, 0, 0, 0, 3, 4, 0, 0, 0, 5, 6, 0]


def regions(constants=b""):
    return {0: np.frombuffer(constants, np.uint8), 1: np.zeros(4 * SIZE, np.uint8)}


def test_the_observer_and_progress_see_every_instruction():
    seen, counts = [], []
    emulator = Emulator(U55, [table_load(), pool(0, SIZE, table=0)])
    emulator.run(
        regions(bytes(range(256))), lambda *event: seen.append(event), lambda *count: counts.append(count)
    )
    assert seen[0] == (0, None)
    assert np.array_equal(seen[1][1], np.full((8, 8, 32), -128))
    assert counts == [(1, 2), (2, 2)]


def test_weights_are_decoded_once_but_never_stale(monkeypatch):
    calls, decode_weights = [], execute.decode_weights
    monkeypatch.setattr(execute, "decode_weights", lambda *given: calls.append(1) or decode_weights(*given))
    layer, data = convolution(0, SIZE, (0, 0))
    emulator = Emulator(U55, [layer, layer])
    assert not calls
    emulator.run(regions(data))
    emulator.run(regions(data))
    assert len(calls) == 1
    with pytest.raises(StreamError, match=r"the weights at bytes 0x140 to .* of region 0 are damaged"):
        emulator.run(regions(data[:320] + bytes(len(data) - 320)))


@pytest.mark.parametrize(
    ("instruction", "message"),
    [
        (pool(0, 3 * SIZE + 1), "writes bytes 0x1801 to 0x2000 of region 1, which has 8,192 bytes"),
        (pool(image(0)._replace(region=5), 0), "reads .* of region 5, which the model does not provide"),
        (dma((1, 0), (0, 0), 16), "which holds constants"),
        (pool(0, SIZE, table=1), "which no DMA has loaded"),
        (pool(0, SIZE, function="tanh"), "built-in tanh to int8 cannot be emulated"),
        (pool(*[image(0, (65536,) * 3)._replace(strides=(0, 0, 1))] * 2), "larger than all memory"),
    ],
)
def test_what_cannot_run_is_refused_with_its_offset(instruction, message):
    with pytest.raises(nv.NpuvizError, match=f"At offset 0x24 of .*{message}"):
        Emulator(U55, [instruction._replace(offset=0x24)]).run(regions(bytes(16)))


def test_what_is_assumed_of_the_hardware_is_said():
    assert Emulator(U55, [pool(0, SIZE, THREE_BY_THREE)]).assumptions == []
    (note,) = Emulator(U55, [pool(0, SIZE, function="tanh")]).assumptions
    assert "built-in tanh and sigmoid" in note
    (note,) = Emulator(U55, [pool(0, SIZE, rounding=Rounding.TRUNCATE)]).assumptions
    assert "no reference to confirm it: the rounding truncate" in note
