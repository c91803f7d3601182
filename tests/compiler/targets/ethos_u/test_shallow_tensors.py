"""Elementwise work on a few channels pays neither for whole bricks nor for a burst per pixel."""

import pytest

import npuviz as nv

TARGETS = ("ethos-u55-128", "ethos-u65-256", "ethos-u85-256")


def _against_vela(model, target):
    result = nv.with_vela(nv.compile(model, target))
    return result.npu_cycles / result.vela.npu_cycles


@pytest.mark.parametrize("target", TARGETS)
def test_adding_rgb_images_costs_about_what_vela_says(target):
    b = nv.GraphBuilder()
    model = b.build(b.add(b.input((1, 64, 64, 3)), b.input((1, 64, 64, 3))))
    assert _against_vela(model, target) == pytest.approx(1, abs=0.35)


def test_a_softmax_over_two_classes_is_not_charged_for_sixteen():
    b = nv.GraphBuilder()
    model = b.build(b.softmax(b.input((1, 64, 64, 2))))
    assert _against_vela(model, "ethos-u55-128") == pytest.approx(1, abs=0.35)
