import numpy as np
import pytest
from PIL import Image

import npuviz as nv
from npuviz.compiler.simulator.inputs import one_sample, samples

PIXELS = np.random.default_rng(0).integers(0, 256, (8, 10, 3), np.uint8)
STORED = (PIXELS.astype(int) - 128)[None]


def network(shape=(1, 8, 10, 3), dtype="int8", quantisation=(1 / 255, -128)):
    b = nv.GraphBuilder(dtype=dtype)
    return b.build(b.activation(b.input(shape, name="image", quantisation=quantisation), "relu")).graph


def stored(given, graph=None, **options):
    return one_sample(graph or network(), given, True, 0, **options).stored[0]


@pytest.fixture
def folder(tmp_path):
    Image.fromarray(PIXELS).save(tmp_path / "a photo.PNG")
    np.save(tmp_path / "pixels.npy", PIXELS)
    np.save(tmp_path / "real.npy", np.stack([PIXELS / 255] * 3))
    for litter in ("._a photo.PNG", "labels.txt"):
        (tmp_path / litter).write_text("no image")
    return tmp_path


def test_every_form_of_one_picture_gives_the_same_input(folder):
    forms = [PIXELS, [PIXELS[None]], {"IMAGE": PIXELS / 255}, Image.fromarray(PIXELS).convert("RGBA")]
    forms += [PIXELS.transpose(2, 0, 1), str(folder / "a photo.PNG"), [folder / "pixels.npy"]]
    for form in forms:
        np.testing.assert_array_equal(stored(form), STORED)


def test_folders_lists_stacks_and_generators_give_their_samples(folder):
    stack = np.stack([PIXELS] * 5)
    for given, announced in [(folder, 5), (stack, 5), (stack[:, None] / 255, 5), (([x] for x in stack), 0)]:
        found, total = samples(network(), given)
        np.testing.assert_array_equal([sample.stored[0] for sample in found], [STORED] * 5)
        assert total == announced


def test_a_photo_is_turned_upright_resized_and_put_in_the_inputs_layout(tmp_path):
    picture, exif = Image.fromarray(PIXELS), Image.Exif()
    exif[0x0112] = 6
    picture.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "turned.png", exif=exif)
    np.testing.assert_array_equal(stored(tmp_path / "turned.png"), STORED)
    np.testing.assert_array_equal(stored(picture, network((1, 3, 8, 10))), STORED.transpose(0, 3, 1, 2))
    grey = np.asarray(picture.convert("L").resize((20, 16), Image.Resampling.BILINEAR)).astype(int) - 128
    np.testing.assert_array_equal(stored(picture, network((1, 16, 20, 1)))[0, ..., 0], grey)


def test_sixteen_bit_grey_is_scaled():
    deep = Image.fromarray(PIXELS[..., 0].astype(np.uint16) * 257)
    np.testing.assert_array_equal(stored(deep, network((1, 8, 10, 1))), STORED[..., :1])


@pytest.mark.parametrize(
    ("quantisation", "pixel_range", "real", "stated"),
    [
        ((2 / 255, 0), None, (PIXELS - 128.0) * 2 / 255, "from -1.004 (black) to 0.9961"),
        ((2 / 255, 0), "0, 1", PIXELS / 255, "from 0 (black) to 1 (white)."),
        ((0.01866, -14), None, (PIXELS / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225), "ImageNet"),
    ],
)
def test_the_pixel_range_is_stated_and_can_be_set(quantisation, pixel_range, real, stated):
    sample = one_sample(network(quantisation=quantisation), PIXELS, True, 0, pixel_range)
    np.testing.assert_allclose(sample.real[0][0], real, atol=1e-6)
    assert stated in sample.notes[0]


def test_bytes_that_a_uint8_input_stores_are_left_as_they_are():
    np.testing.assert_array_equal(
        stored(PIXELS[None], network(dtype="uint8", quantisation=(0.3, 7)))[0], PIXELS
    )


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        ("absent.png", None, "No such file"),
        ("absent.npy", None, "No such file"),
        ("text.jpg", b"no image", "not a PNG"),
        ("text.npy", b"no array", "not an array"),
        ("cut.ppm", b"P6 8 8 255\nabc", "Cannot read"),
        ("huge.ppm", b"P6 90000 90000 255\nabc", "Cannot read"),
        (".", None, "holds no image"),
    ],
)
def test_a_file_that_cannot_be_read_is_named(tmp_path, name, contents, message):
    if contents:
        (tmp_path / name).write_bytes(contents)
    with pytest.raises(nv.NpuvizError, match=message):
        stored(tmp_path / name)


def test_what_is_not_one_image_for_an_image_input_is_refused(folder):
    for given, graph, message in [
        (folder, None, "holds 3 samples"),
        (folder / "a photo.PNG", network((1, 40)), "not an image"),
        (np.zeros((8, 10, 5), np.uint8), None, "not one image"),
    ]:
        with pytest.raises(nv.NpuvizError, match=message):
            stored(given, graph)
