import pytest

import npuviz as nv
from npuviz.views.explorer.schedule import schedule_data
from npuviz.views.profile import softmaxes, time_by_type
from tests.explorer_models import TARGET, small_model
from tests.shared import shared_path


def test_the_types_share_the_operators_time():
    result = nv.compile(small_model(), TARGET)
    totals = time_by_type(result)
    assert {total[:3] for total in totals} == {("CONV_2D", "npu", 5), ("MAX_POOL_2D", "cpu", 1)}
    assert sum(total.seconds for total in totals) == pytest.approx(sum(o.seconds for o in result.operators))
    assert totals[0].seconds >= totals[1].seconds


@pytest.mark.parametrize("dtype", ["int8", "int16"])
def test_the_layers_of_a_built_softmax_are_recognised(dtype):
    b = nv.GraphBuilder()
    x = b.max_pool(b.input((1, 8, 8, 16), dtype), 2)
    model = b.build(b.conv2d(b.softmax(b.conv2d(x, 16, 1)), 4, 1))
    layers = nv.compile(nv.compile(model, TARGET).build(verify=False)).by_layer
    assert softmaxes(layers) == [range(2, len(layers.operators) - 1)]


def test_a_compiled_files_peak_is_traced_to_its_softmax():
    data = schedule_data(nv.compile(shared_path("vendors/yolo11n_192_vela.tflite")).by_layer)
    assert "one softmax, compiled into layers #609-639" in data["memories"][0]["summary"]
    assert "2 \N{MULTIPLICATION SIGN} Softmax" in [row["label"] for row in data["times"]]
    assert sum(row["share"] for row in data["times"]) == pytest.approx(1)
