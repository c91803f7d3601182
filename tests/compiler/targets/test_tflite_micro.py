"""The model of TFLite Micro, against the real interpreter from its wheel."""

import re

import pytest

import npuviz as nv
from npuviz.compiler import ops
from npuviz.compiler.ir import Node
from npuviz.compiler.targets.tflite_micro import arena, kernels, scratch
from tests.compiler.ops.cases import FORMS, drawn_case
from tests.shared import shared_model, shared_path
from tests.single_operators import data, model, node

runtime = pytest.importorskip("tflite_micro.python.tflite_micro.runtime")

# TFLite has no such operators. On values that LiteRT accepts, the other kernels abort or never end.
UNTRIED = {"BATCH_NORM", "ERF", "DIV", "GATHER", "REDUCE_ALL", "SVDF"}
KINDS = [kind for kind in FORMS if kind.TYPE not in UNTRIED]


def runs(case):
    try:
        interpreter = runtime.Interpreter.from_bytes(case.tflite(), arena_size=1 << 20)
        for index, values in enumerate(case.inputs):
            interpreter.set_input(values, index)
        interpreter.invoke()
    except RuntimeError:
        return False
    return True


def real_arena(contents, capfd):
    """Its tensors, and its bookkeeping with 64-bit pointers."""
    runtime.Interpreter.from_bytes(contents, arena_size=8 << 20).print_allocations()
    printed = "".join(capfd.readouterr())
    return [int(re.search(rf"Arena allocation {end} (\d+)", printed)[1]) for end in ("head", "tail")]


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.TYPE)
def test_a_kernel_is_missing_exactly_where_the_interpreter_refuses(kind):
    for case in (drawn_case(kind, dtype, seed) for dtype in FORMS[kind] for seed in range(5)):
        assert (kernels.missing_kernel(case.node) is None) == runs(case), case


@pytest.mark.parametrize(
    "kind", [ops.TransposeConv, ops.Mean, ops.Sum, ops.ReduceMax, ops.MirrorPad], ids=lambda kind: kind.TYPE
)
def test_scratch_is_what_the_interpreter_takes(kind, capfd):
    cases = (drawn_case(kind, dtype, seed) for dtype in FORMS[kind] for seed in range(3))
    for case in (case for case in cases if not kernels.missing_kernel(case.node)):
        assert arena.tensor_bytes(case.graph, {}) == real_arena(case.tflite(), capfd)[0], case


@pytest.mark.parametrize("name", ["mlperf_kws", "mlperf_resnet8", "mcunet_vww", "mlperf_resnet8_float"])
def test_the_arena_of_a_whole_model(name, capfd):
    graph = nv.check(shared_model(name), "cortex-m55").graph
    tensors, bookkeeping = real_arena(shared_model(name).read_bytes(), capfd)
    assert arena.tensor_bytes(graph, {}) == tensors
    # Halving every pointer can at most halve the bookkeeping.
    assert bookkeeping / 2 < arena.bookkeeping_bytes(graph) < bookkeeping


def test_a_transposed_convolution_is_judged_with_its_scratch(capfd):
    path = shared_path("faults/cpu_transpose_conv.tflite")
    result = nv.compile(path, "ethos-u55-128", sram="4KiB")
    assert result.needs.sram_bytes == real_arena(path.read_bytes(), capfd)[0] == 11_872
    assert (result.sram_bytes, result.fits, result.verdict.tick) == (11_872, False, False)


def test_a_vendors_file_needs_what_its_firmware_allocates():
    result = nv.compile(shared_path("vendors/yolo11n_192_vela.tflite"))
    assert [result.with_sram(size).verdict.tick for size in ("1053K", "1060K", "1061K")] == [
        False,
        False,
        True,
    ]


@pytest.mark.parametrize(
    ("refused", "words"),
    [
        (node(ops.Concatenation(), *(data() for _ in range(11))), "more than 10 inputs"),
        (node(ops.Concatenation(), data(), data(scale=0.25)), "scale or zero point"),
    ],
)
def test_refusals_that_are_not_about_types(refused, words):
    [failure] = nv.check(model(refused), "cortex-m55").load_failures
    assert words in failure.message
    with pytest.raises(RuntimeError):
        runtime.Interpreter.from_bytes(model(refused).to_bytes(), arena_size=1 << 20)


def test_a_tensorflow_operator_cannot_load_but_a_users_own_can():
    flex, own = (
        model(Node(ops.Opaque(name, custom=True), (data(),), (data(),))) for name in ("FlexErf", "Mine")
    )
    assert [len(nv.check(each, "cortex-m55").load_failures) for each in (flex, own)] == [1, 0]


def test_the_detection_kernels_scratch_grows_with_its_own_limit():
    from flatbuffers import flexbuffers

    def needed(options):
        op = ops.Opaque("TFLite_Detection_PostProcess", custom=True, options=options)
        return scratch.custom_scratch_bytes(Node(op, (data((1, 160, 4)), data((1, 160, 3))), (data(()),)))

    few, many = (needed(bytes(flexbuffers.Dumps({"max_detections": most}))) for most in (10, 20))
    assert many - few == 5 * 10 * 160 * 4
    assert needed(b"\xff damaged") > many
