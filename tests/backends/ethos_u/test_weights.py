import numpy as np
import pytest
from ethosu import mlw_codec

import npuviz as nv
from npuviz.backends.ethos_u.mlw import WeightError, decode_fast, decode_mlw
from npuviz.backends.ethos_u.weights import WeightOrder, decode_records, decode_weights, encode_weights
from npuviz.compiler.targets.ethos_u.accelerators import ACCELERATORS
from npuviz.compiler.targets.ethos_u.arithmetic import ScaleRecords
from tests.backends.ethos_u.records import U55, U65, random_layer


def drawn_values(numbers):
    """Stretches that make the encoder use each mode: palettes, fixed widths, truncation and zero runs."""
    stretches = []
    for _ in range(numbers.integers(1, 5)):
        count, spread = numbers.choice([1, 13, 700, 5000]), numbers.choice([0.5, 3, 20, 300])
        values = numbers.normal(0, spread, count).round().clip(-255, 255)
        if numbers.random() < 0.3:
            values = numbers.choice(numbers.integers(-255, 256, numbers.choice([2, 4, 30])), count)
        stretches.append(values * (numbers.random(count) < numbers.choice([1, 1, 0.5, 0.05, 0.001])))
    return np.concatenate(stretches).astype(int)


def test_the_decoder_undoes_velas_encoder():
    numbers = np.random.default_rng(0)
    for _ in range(120):
        values = drawn_values(numbers)
        assert np.array_equal(decode_mlw(bytes(mlw_codec.encode(values.tolist())), len(values)), values)


def test_damaged_weights_are_refused_or_stay_within_bounds():
    numbers, refused = np.random.default_rng(1), 0
    for _ in range(150):
        data = mlw_codec.encode(drawn_values(numbers)[:1500].tolist())
        data[numbers.integers(len(data))] ^= 1 << numbers.integers(8)
        try:
            values = decode_mlw(bytes(data[: numbers.choice([len(data), len(data) // 2])]), 3000)
        except WeightError:
            refused += 1
        else:
            assert len(values) <= 3000
    assert refused > 50


def test_a_few_bytes_cannot_ask_for_many_zeros():
    with pytest.raises(WeightError, match="more than 1,000 values"):
        decode_mlw(bytes(mlw_codec.encode([1] + [0] * 30_000 + [1])), 1000)


@pytest.mark.parametrize(
    ("header", "body", "values"),
    [
        (1 | 0xFB << 104, b"\x80\x7f", [-123, 132]),
        (2 | 4 << 112 | 7 << 121, b"\x14", [2, -3, -3, 2]),
        (4 << 112 | 511 << 112 + 9 * 15, b"\xf0", [2, -255]),
    ],
    ids=["bytes with an offset", "2-bit indices", "4-bit indices"],
)
def test_the_fast_format(header, body, values):
    assert decode_fast(header.to_bytes(32, "little") + body).tolist() == values


def encoded_and_decoded(accelerator, weights, records, order):
    encoded = encode_weights(accelerator, weights, records, order)
    streams, lists = (
        [encoded.data[span.address : span.end] for span in ranges] for ranges in encoded.ranges(0, 0)
    )
    assert all(len(part) % 16 == 0 for part in streams + lists)
    return decode_weights(accelerator, streams, weights.shape, order), decode_records(
        accelerator, lists, len(weights), 32
    )


@pytest.mark.parametrize("name", ["ethos-u55-32", "ethos-u55-128", "ethos-u65-512"])
def test_every_order_is_read_as_velas_codec_writes_it(name):
    numbers = np.random.default_rng(2)
    for seed in range(40):
        kind = seed % 3
        depth = 1 if kind == 0 else numbers.choice([3, 16, 43])
        shape = (numbers.choice([1, 7, 37]), *numbers.choice([1, 3, 10], 2), depth)
        dilation = tuple(numbers.choice([1, 2], 2))
        order = WeightOrder(numbers.choice([16, 48]), kind == 0, kind == 1, numbers.choice([8, 16]), dilation)
        weights, records = random_layer(shape, seed)
        found, found_records = encoded_and_decoded(ACCELERATORS[name], weights, records, order)
        assert np.array_equal(found, weights), (shape, order)
        assert np.array_equal(found_records, records)


def test_records_hold_their_extremes_and_no_more():
    weights, order = np.ones((2, 1, 1, 8), int), WeightOrder(16)
    extremes = ScaleRecords(*np.array([[-(1 << 39), (1 << 39) - 1], [0, (1 << 32) - 1], [0, 63]]))
    assert np.array_equal(encoded_and_decoded(U65, weights, extremes, order)[1], extremes)
    for column in extremes._fields:
        with pytest.raises(nv.NpuvizError, match="scale record holds"):
            encode_weights(U55, weights, extremes._replace(**{column: getattr(extremes, column) + 1}), order)
    with pytest.raises(nv.NpuvizError, match="between -255 and 255"):
        encode_weights(U55, weights * 256, extremes, order)


def test_weights_of_another_shape_are_refused():
    encoded = encode_weights(U55, *random_layer((16, 3, 3, 8)), WeightOrder(16))
    (span,), _ = encoded.ranges(0, 0)
    for shape in ((8, 3, 3, 8), (24, 3, 3, 8), (65536, 4096, 4096, 65536)):
        with pytest.raises(WeightError, match="4,608 values are not those of a kernel"):
            decode_weights(U55, [encoded.data[span.address :]], shape, WeightOrder(16))
