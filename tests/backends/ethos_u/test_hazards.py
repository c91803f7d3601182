import itertools

import numpy as np
import pytest

import npuviz as nv
from npuviz.backends.ethos_u.footprints import bytes_of, element_addresses
from npuviz.backends.ethos_u.hazards import find_hazards
from npuviz.compiler.targets.ethos_u.operation import AddressRange, Operation, ShramLayout, Tiles, Wait
from tests.backends.ethos_u.records import (
    SIZE,
    SMALL_U55,
    THREE_BY_THREE,
    U55,
    U65,
    convolution,
    dma,
    image,
    pool,
    table_load,
)
from tests.backends.ethos_u.vela_files import compile_with_vela, partitions
from tests.shared import shared_files

INPUT = [AddressRange(1, 0, SIZE)]


def kinds(instructions, accelerator=U55, written=INPUT, aliases=None):
    return [hazard.kind for hazard in find_hazards(accelerator, instructions, aliases, written)]


@pytest.fixture(scope="module", params=["ethos-u55-64", "ethos-u65-512"])
def network(request):
    contents = nv.example("resnet8").to_bytes()
    return partitions(compile_with_vela(contents, request.param).contents)[0]


def hazards_of(partition, instructions):
    written = [port.span for port in partition.inputs]
    return find_hazards(partition.accelerator, instructions, partition.aliases, written)


def sabotaged(partition, change, kind=Operation):
    """The hazards with each instruction in turn changed. `change` returns None to pass one over."""
    for index, instruction in enumerate(partition.instructions):
        if isinstance(instruction, kind) and (changed := change(instruction)) is not None:
            instructions = [*partition.instructions[:index], *changed, *partition.instructions[index + 1 :]]
            yield instruction, hazards_of(partition, instructions)


def test_velas_stream_has_none(network):
    assert hazards_of(network, network.instructions) == []


@pytest.mark.parametrize("path", shared_files("vendors/*_vela.tflite"))
def test_vendors_streams_have_none(path):
    first, *others = partitions(path.read_bytes())
    assert hazards_of(first, first.instructions) == []
    assert not any(find_hazards(each.accelerator, each.instructions, each.aliases) for each in others)


def test_a_missing_wait_for_weights_is_found(network):
    def is_for_weights(wait):
        following = network.instructions[network.instructions.index(wait) + 1]
        return wait.on == "dma" and isinstance(following, Operation) and following.weights

    trials = list(sabotaged(network, lambda wait: [] if is_for_weights(wait) else None, Wait))
    assert trials
    for wait, hazards in trials:
        assert (hazards[0].kind, hazards[0].offset > wait.offset) == ("wait", True)


def test_missing_waits_for_operations_are_found(network):
    kept = [each for each in network.instructions if not (isinstance(each, Wait) and each.on == "operation")]
    assert "does not wait for the operation" in hazards_of(network, kept)[0].message


def test_raised_block_dependencies_are_found(network):
    def raised(operation):
        whole_input = np.prod(operation.ofm.shape) == 1 and operation.block_dependency == 0
        return [operation._replace(block_dependency=3)] if whole_input else None

    trials = list(sabotaged(network, raised))
    assert len(trials) > 10
    assert all(
        [each[:2] for each in found] == [(operation.offset, "block dependency")]
        for operation, found in trials
    )


def test_a_convolution_over_its_own_input_is_found(network):
    def in_place(operation):
        if (
            operation.weights
            and operation.ofm.shape[0] > operation.block[0]
            and operation.ofm.shape == operation.ifm.shape
        ):
            return [operation._replace(ofm=operation.ifm)]
        return None

    trials = list(sabotaged(network, in_place))
    assert trials
    assert all(
        (operation.offset, "overwritten") in [each[:2] for each in found] for operation, found in trials
    )


def test_blocks_that_overflow_shram_are_found(network):
    trials = list(
        sabotaged(network, lambda each: [each._replace(block=(32, 64, 128))] if each.weights else None)
    )
    assert trials
    assert all((operation.offset, "shram") in [each[:2] for each in found] for operation, found in trials)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"shram": ShramLayout(4, 14)}, "needs 4 KiB of SHRAM for an input, and has 2"),
        ({"shram": ShramLayout(6, 16)}, "needs 8 KiB of SHRAM for accumulators, and has 6"),
        ({"shram": ShramLayout(15, 14)}, "ends at SHRAM bank 15"),
        ({"block": (2, 7, 32)}, "is not one that ethos-u55-128 takes"),
        ({"block": (2, 8, 24)}, "is not one that ethos-u55-128 takes"),
        ({"ofm": image(SIZE + 8, bricks=True)}, "multiples of 16"),
        ({"ofm": image(SIZE)._replace(region=0)}, "writes to region 0"),
    ],
)
def test_an_operation_alone(changes, message):
    (hazard,) = find_hazards(U55, [pool(0, SIZE)._replace(offset=0x40, **changes)])
    assert str(hazard.error()).startswith("At offset 0x40 of the Ethos-U command stream: ")
    assert message in hazard.message


@pytest.mark.parametrize(
    ("rows_up", "window", "expected"),
    [
        (0, None, []),
        (2, None, []),
        (-1, None, ["overwritten"]),
        (0, THREE_BY_THREE, ["overwritten"]),
        (1, THREE_BY_THREE, []),
    ],
)
def test_an_output_may_trail_its_input(rows_up, window, expected):
    operation = pool(SIZE, SIZE - 256 * rows_up, window)
    assert kinds([operation], written=None) == expected


def test_a_dma_may_slide_down_but_not_up():
    assert kinds([dma((1, 64), (1, 0), 256)]) == []
    assert kinds([dma((1, 0), (1, 64), 256)]) == ["overwritten"]


def test_only_the_u65_lets_a_dma_overtake_another():
    copies = [dma((1, 0), (1, SIZE), 256), dma((1, SIZE), (1, 2 * SIZE), 256)]
    assert (kinds(copies, U55), kinds(copies, U65)) == ([], ["wait"])


def test_two_numbers_for_one_arena():
    race = [dma((0, 0), (2, 0), 256), pool(0, SIZE)]
    assert (kinds(race), kinds(race, aliases={2: 1})) == ([], ["wait"])


def test_bytes_that_nothing_wrote():
    assert kinds([pool(16, 2 * SIZE)]) == ["unwritten"]
    assert kinds([pool(16, 2 * SIZE)], written=None) == []
    assert kinds([dma((1, 16), (1, 2 * SIZE), SIZE), Wait("dma"), pool(2 * SIZE, 3 * SIZE)]) == ["unwritten"]
    assert kinds([pool(0, SIZE, table=0)], written=None) == ["unwritten"]


def test_weights_and_feature_maps_that_collide():
    layer, data = convolution(0, SIZE, (1, 2 * SIZE))
    load = [dma((0, 0), (1, 2 * SIZE), len(data)), Wait("dma")]
    assert kinds([*load, layer]) == []
    assert kinds([layer]) == ["unwritten"] * 2
    assert kinds([*load, pool(0, 3 * SIZE), layer]) == ["overwritten"]
    assert kinds([pool(0, 3 * SIZE), Wait("operation"), *load, layer, pool(3 * SIZE, 0)]) == ["overwritten"]


def test_with_16_banks_a_table_must_be_loaded_again():
    for accelerator, expected in ((U55, []), (SMALL_U55, ["overwritten"])):
        on = {"accelerator": accelerator, "block": (2, 4, 16)}
        stream = [table_load(accelerator), Wait("dma"), pool(0, SIZE, **on), pool(0, SIZE, table=0, **on)]
        assert kinds(stream, accelerator) == expected


def test_sets_of_bytes_against_every_address():
    numbers = np.random.default_rng(0)
    for bricks, dtype, mirrored, tiled in itertools.product(
        (False, True), ("int8", "int16"), *[(False, True)] * 2
    ):
        feature_map = image(1 << 16, (5, 6, 40), dtype, bricks)
        if mirrored:
            feature_map = feature_map._replace(strides=(-feature_map.strides[0], *feature_map.strides[1:]))
        if tiled:
            feature_map = feature_map._replace(tiles=Tiles(2, 3, 4, (1 << 15, 3 << 15, 1 << 17)))
        for _ in range(10):
            extent = [
                range(*sorted(numbers.choice(size + 1, 2, replace=False))) for size in feature_map.shape
            ]
            starts = element_addresses(feature_map)[np.ix_(*extent)].ravel().tolist()
            expected = {start + byte for start in starts for byte in range(feature_map.element_bytes)}
            found = bytes_of(feature_map, extent)
            assert {
                first + bit for first, mask in found for bit in range(mask.bit_length()) if mask >> bit & 1
            } == expected
