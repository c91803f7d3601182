import numpy as np
import pytest
from ethosu.vela import api
from ethosu.vela.ethos_u55_regs.ethos_u55_regs import cmd0, cmd1

import npuviz as nv
from npuviz.backends.ethos_u import registers
from npuviz.backends.ethos_u.decode import split_commands
from npuviz.backends.ethos_u.execute import Emulator
from npuviz.backends.ethos_u.hazards import find_hazards
from npuviz.backends.ethos_u.modes import register_modes
from npuviz.backends.ethos_u.pack import pack, pack_exactly
from npuviz.compiler.targets.ethos_u.operation import (
    SHRAM,
    Arithmetic,
    Dma,
    OperandScale,
    Operation,
    OperationKind as Kind,
    Scale,
    Tiles,
    Wait,
    Window,
    fine_operand_scales,
)
from tests.backends.ethos_u.records import (
    SIZE,
    SMALL_U55,
    THREE_BY_THREE,
    U55,
    U65,
    convolution,
    dma,
    image,
    laid_out,
    pool,
    read_back,
    table_load,
    without_offsets,
)
from tests.backends.ethos_u.vela_files import compile_with_vela, partitions
from tests.formats.tflite.files import small_file
from tests.shared import shared_files


def test_the_table_has_velas_registers():
    theirs = {code.value for code in cmd0 if "SET" in code.name}
    theirs |= {registers.LONG | code.value for code in cmd1}
    ours = registers.cleared_registers("u65").keys()
    assert ours <= theirs
    assert {cmd1(code ^ registers.LONG).name[:-1] for code in theirs - ours} <= {"NPU_SET_USER_DEFINED"}


def elementwise(kind, ifm2=None, dtype="int8", accelerator=U55, **fields):
    arithmetic = Arithmetic(kind, **{"scale": Scale(1 << 30, 31)} | fields)
    maps = image(0, dtype=dtype), image(8 * SIZE, dtype=dtype), ifm2
    return laid_out(Operation(arithmetic, *maps, block=(2, 8, 16)), accelerator)


def assorted(accelerator):
    fine, plain = fine_operand_scales(Scale(1234567890, 12), 8)
    quartered = image(0)._replace(tiles=Tiles(3, 5, 2, (4096, 8192, 12288)))
    mirrored = image(SIZE * 8 - 32)._replace(strides=(-256, -32, 1))
    halved = Window((3, 2), (2, 3), upscale="nearest")
    on = {"accelerator": accelerator}
    return [
        table_load(accelerator),
        convolution(0, SIZE, (0, 256), accelerator)[0],
        pool(quartered, mirrored, table=0, clamp=(-5, 99), input_zero_point=-7, **on),
        pool(image(0, bricks=True).wrapped(3, 4096), 8192, THREE_BY_THREE, **on),
        pool(image(0, (9, 12, 32)), 8192, halved, (2, 2, 16), **on),
        elementwise(Kind.ADD, image(SIZE, (1, 8, 1)), a_scale=plain, b_scale=fine, swapped=True, **on),
        elementwise(Kind.SUB, scalar=-300, dtype="int16", a_scale=OperandScale(40000), **on),
        elementwise(Kind.MUL, scalar=200, dtype="uint8", output_zero_point=255, **on),
        elementwise(Kind.SHR, image(SIZE, dtype="int32"), "int32", scale=None, **on),
        elementwise(Kind.ABS, **on),
        Wait("operation", 1),
        dma((1, 0), (2, 4096), 48),
    ]


@pytest.mark.parametrize("accelerator", [U55, U65], ids=lambda each: each.name)
def test_what_is_packed_is_decoded(accelerator):
    given, numbers = assorted(accelerator), np.random.default_rng(0)
    for _ in range(20):  # Each order leaves other values in the registers.
        assert without_offsets(read_back(accelerator, pack_exactly(accelerator, given))) == given
        given = [given[index] for index in numbers.permutation(len(given))]


@pytest.mark.parametrize("path", shared_files("vendors/*_vela.tflite"))
def test_vendors_streams_pack_again_no_longer(path):
    for partition in partitions(path.read_bytes()):
        stream = pack_exactly(partition.accelerator, partition.instructions)
        assert without_offsets(read_back(partition.accelerator, stream)) == without_offsets(
            partition.instructions
        )
        assert len(stream) <= len(partition.payload.stream)


def test_unchanged_registers_are_left_out():
    first = pool(0, SIZE)
    moved = first._replace(ofm=first.ofm._replace(address=2 * SIZE))
    lengths = [len(pack_exactly(U55, [first, *more])) for more in ([], [first], [moved])]
    assert np.diff(lengths).tolist() == [4, 8]


def api_feature_map(feature_map, zero_point):
    result = api.NpuFeatureMap()
    result.data_type, result.region = api.NpuDataType[feature_map.dtype.upper()], feature_map.region
    result.shape, result.strides = api.NpuShape3D(*feature_map.shape), api.NpuShape3D(*feature_map.strides)
    height, width, _ = feature_map.shape
    *sizes, addresses = feature_map.tiles or (height, height, width, (0, 0, 0))
    result.tiles = api.NpuTileBox(*sizes, [feature_map.address, *addresses])
    result.layout = api.NpuLayout.NHCWB16 if feature_map.bricks else api.NpuLayout.NHWC
    result.quantization = api.NpuQuantization(1.0, zero_point)
    return result


def api_operation(instruction):
    def address_range(span):
        return api.NpuAddressRange(0x103 if span.region == SHRAM else span.region, *span[1:])

    if isinstance(instruction, Dma):
        return api.NpuDmaOperation(*map(address_range, instruction[:2]))
    arithmetic, window = instruction.arithmetic, instruction.arithmetic.window
    result = {
        Kind.CONVOLUTION: api.NpuConv2DOperation,
        Kind.DEPTHWISE: api.NpuConvDepthWiseOperation,
        Kind.MUL: lambda: api.NpuElementWiseOperation(api.NpuElementWiseOp.MUL),
    }[arithmetic.kind]()
    result.ifm = api_feature_map(instruction.ifm, arithmetic.input_zero_point)
    result.ofm = api_feature_map(instruction.ofm, arithmetic.output_zero_point)
    if instruction.ifm2:
        result.ifm2 = api_feature_map(instruction.ifm2, arithmetic.input2_zero_point)
        result.rescale, result.reversed_operands = arithmetic.scale, arithmetic.swapped
    else:
        top, bottom, left, right = window.padding
        result.kernel = api.NpuKernel(*window.size[::-1], *window.stride[::-1], *window.dilation[::-1])
        result.padding = api.NpuPadding(top, left, bottom, right)
    result.weights, result.biases = (list(map(address_range, each)) for each in instruction[4:6])
    result.block_config = api.NpuShape3D(*instruction.block)
    orders = api.NpuBlockTraversal
    result.block_traversal = orders.PART_KERNEL_FIRST if instruction.part_kernel else orders.DEPTH_FIRST
    table = api.NpuActivationOp.NONE_OR_RELU if arithmetic.table is None else api.NpuActivationOp.TABLE_LOOKUP
    result.activation = api.NpuActivation(table)
    result.activation.lookup_table_index = arithmetic.table
    if arithmetic.clamp:
        result.activation.min, result.activation.max = (
            each - arithmetic.output_zero_point for each in arithmetic.clamp
        )
    return result


@pytest.mark.parametrize("target", ["ethos-u55-32", "ethos-u55-128", "ethos-u65-512"])
def test_velas_api_packs_the_same_operations_alike(target):
    """Compared as the registers' raw values at each command, so that the decoder has no part in it."""
    contents = nv.example("ds_cnn").to_bytes()
    partition = partitions(compile_with_vela(contents, target, "--optimise", "Size").contents)[0]
    accelerator = partition.accelerator
    given = [
        each._replace(shram=None) if isinstance(each, Operation) else each
        for each in partition.instructions
        if isinstance(each, Dma) or (isinstance(each, Operation) and each.weights)
    ]
    product = elementwise(Kind.MUL, image(SIZE, (8, 1, 32)), table=0, swapped=True, accelerator=accelerator)
    given += [table_load(accelerator), product]
    words = api.npu_generate_register_command_stream(
        list(map(api_operation, given)), api.NpuAccelerator[target.title().replace("-", "_")]
    )
    streams = pack(accelerator, given, aliases={}), np.array(words, "<u4").tobytes()
    assert len(streams[0]) <= len(streams[1])

    maps = registers.IFM, registers.IFM2, registers.OFM
    may_be_stale = {field.code for each in maps for field in (*each.bases[1:], *each.strides[1:], *each[3:6])}
    may_be_stale.add(registers.BLOCK_DEPENDENCY.code)
    assert registers_at_commands(streams[0], may_be_stale) == registers_at_commands(streams[1], may_be_stale)
    ours, theirs = (
        [
            each._replace(offset=0, block_dependency=0)
            for each in read_back(accelerator, stream)
            if isinstance(each, Operation)
        ]
        for stream in streams
    )
    assert ours == theirs
    assert find_hazards(accelerator, read_back(accelerator, streams[1])) == []


def registers_at_commands(stream, ignored):
    held, states = {}, []
    for _, code, value in split_commands(stream):
        if code >= 0x100:
            held |= {} if code in ignored else {code: value}
        elif code not in (registers.Opcode.DMA_WAIT, registers.Opcode.KERNEL_WAIT):
            states.append((code, value, dict(held)))
    return states


def test_a_repacked_network_computes_the_same_without_hazards():
    partition = partitions(compile_with_vela(small_file(), "ethos-u55-128").contents)[0]
    unsynchronised = [each for each in partition.instructions if not isinstance(each, Wait)]
    instructions = read_back(U55, pack(U55, unsynchronised))
    assert find_hazards(U55, instructions, partition.aliases) == []
    ours, theirs = partition.noisy_regions(), partition.noisy_regions()
    Emulator(U55, instructions).run(ours)
    partition.emulator.run(theirs)
    assert np.array_equal(ours[1], theirs[1])


def test_waits_are_as_weak_as_is_safe():
    layer, data = convolution(0, SIZE, (1, 4 * SIZE))
    load = dma((0, 0), (1, 4 * SIZE), len(data))
    found = read_back(U55, pack(U55, [load, layer, pool(SIZE, 2 * SIZE), load, pool(0, SIZE)]))
    assert [each[:2] if isinstance(each, Wait) else type(each) for each in found] == [
        *(Dma, ("dma", 0), Operation, Operation),
        *(("operation", 1), Dma, Operation),
    ]


@pytest.mark.parametrize(
    ("second", "dependency"),
    [
        (pool(2 * SIZE, 3 * SIZE), 3),
        (pool(SIZE, 2 * SIZE), 3),  # Its first block is the fourth from the end of the other.
        (pool(SIZE, 2 * SIZE, THREE_BY_THREE), 2),
        (pool(SIZE, 2 * SIZE, block=(8, 8, 16)), 0),
    ],
)
def test_block_dependencies(second, dependency):
    for overlap in (True, False):
        found = read_back(U55, pack(U55, [pool(0, SIZE), second], overlap=overlap))
        assert [each.block_dependency for each in found] == [0, dependency * overlap]


def test_with_16_banks_an_operation_waits_for_the_table_to_be_free():
    on = {"accelerator": SMALL_U55, "block": (2, 4, 16)}
    given = [
        pool(0, SIZE, **on),
        table_load(SMALL_U55),
        pool(0, 2 * SIZE, table=0, **on),
        pool(0, SIZE, **on),
    ]
    found = read_back(SMALL_U55, pack(SMALL_U55, given))
    assert [each[:2] for each in found if isinstance(each, Wait)] == [("operation", 0), ("dma", 0)]
    assert found[-1].block_dependency == 0


@pytest.mark.parametrize(
    ("instruction", "message"),
    [
        (pool(image(0, (9, 8, 32)), SIZE), r"input is \(9, 8, 32\), but an output of .* reads \(8, 8, 32\)"),
        (pool(image(8, bricks=True), SIZE), "IFM's addresses and strides are not all multiples of 16"),
        (pool(0, SIZE, block=(32, 64, 128)), "does not fit SHRAM"),
        (pool(0, SIZE, input_zero_point=40000), "40000 does not fit"),
        (pool(0, SIZE, reverse=1), "needs an Ethos-U85"),
        (pool(0, SIZE)._replace(arithmetic=Arithmetic(Kind.MAX_POOL, scale=Scale(3, 1))), "cannot scale"),
        (elementwise(Kind.ADD), "needs a second input or a scalar"),
        (elementwise(Kind.ADD, scalar=1, a_scale=OperandScale(5, 1)), "operand scales are neither"),
        (elementwise(Kind.MUL, image(0, dtype="uint8")), "must be of one type"),
        (elementwise(Kind.CLZ), "clz cannot go from int8"),
        (elementwise(Kind.ABS, scale=Scale(1, 64)), "output shift cannot be 64"),
        (dma((0, 0), (1, 0), 20), "length 20 is not a multiple of 16"),
        (dma((0, 0), (1, 1 << 32), 16), "outside what the NPU can address"),
    ],
)
def test_what_the_hardware_would_misread_is_refused(instruction, message):
    with pytest.raises(nv.NpuvizError, match=f"Instruction 0 .* cannot run on ethos-u55-128: .*{message}"):
        pack(U55, [instruction])


def test_modes_tell_settings_apart_but_not_values():
    modes = register_modes(assorted(U55))
    assert {"add: fine scale on operand b", "OFM: negative stride", "DMA: memory to SHRAM, 1D"} <= modes
    assert register_modes([pool(0, SIZE)]) == register_modes(
        [pool(SIZE, 0, input_zero_point=3, clamp=(0, 5))]
    )
    added = register_modes([pool(0, SIZE, THREE_BY_THREE, table=2)]) - register_modes([pool(0, SIZE)])
    assert added == {"max_pool: padding", "activation: table from int8 to int8"}
