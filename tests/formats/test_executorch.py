"""ExecuTorch programs, as vendors ship them."""

from collections import Counter

import pytest

import npuviz as nv
from tests.shared import shared_path


def test_delegates_kernels_and_planned_memory():
    model = nv.load(shared_path("vendors/mobilenet_v2_11_delegates.pte"))
    compiled = model.precompiled
    assert (model.format, model.compiled_for) == ("pte", "ethos-u55-128")
    assert Counter(row.type for row in model.operators)["EthosUBackend"] == len(compiled.code) == 11
    assert set(compiled.kernels) == {
        "EthosUBackend",
        "aten::add.out",
        "cortex_m::dequantize_per_tensor.out",
        "cortex_m::quantize_per_tensor.out",
    }
    assert compiled.options == {"system_config": "Ethos_U55_High_End_Embedded", "memory_mode": "Shared_Sram"}
    assert any("978,432 bytes of planned memory" in note for note in model.notes)
    assert [(end.shape, end.dtype) for end in (*model.inputs, *model.outputs)] == [
        ((1, 3, 224, 224), "float32"),
        ((1, 1000), "float32"),
    ]


def test_scales_come_from_the_constant_methods():
    model = nv.load(shared_path("vendors/mobilenet_v2_cifar.pte"))
    assert 0.01 < model.inputs[0].quantisation.scale < 0.03


def test_another_backend_is_named():
    contents = shared_path("vendors/add_u55.pte").read_bytes().replace(b"EthosUBackend", b"VulkanBackend")
    model = nv.load(contents)
    assert model.compiled_for is None
    assert any("delegates for VulkanBackend" in note for note in model.notes)


def test_truncation_is_noticed():
    contents = shared_path("vendors/add_u85.pte").read_bytes()
    for length in range(8, len(contents) - 64, 97):
        with pytest.raises(nv.NpuvizError, match="truncated or corrupt"):
            nv.load(contents[:length])
