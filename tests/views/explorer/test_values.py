import json

import numpy as np
import pytest

import npuviz as nv
from npuviz.views.explorer.values import MeasuredValues, measure, measurement_for, operator_values


@pytest.fixture(scope="module")
def report():
    b = nv.GraphBuilder()
    x = b.conv2d(b.input((1, 12, 70, 3)), 10, 3, quantisation=(0.01, 0))
    rows = b.reshape(x, (1, -1, 10))
    return nv.quantisation_error(b.build(b.apply("ARG_MAX", b.dense(b.mean(x), 70), [1]), rows))


def test_tiles_are_the_feature_maps_of_the_worst_channels(report):
    values, data = report.values(0), operator_values(report, 0)
    noises = np.square(values.quantised - values.reference).sum(axis=(0, 1, 2))
    assert [each["channel"] for each in data["channels"]] == np.argsort(-noises)[:8].tolist()
    tiles, first = (
        np.frombuffer(data["buffers"][0], np.uint8).reshape(8, 3, *data["size"]),
        data["channels"][0],
    )
    drawn = first["low"] + tiles[0, 1] / 255 * (first["high"] - first["low"])
    np.testing.assert_allclose(drawn, values.reference[0, :, ::2, first["channel"]], atol=0.02)
    assert len(operator_values(report, 0, page=1)["channels"]) == 2


def test_the_histogram_shows_float_beyond_what_the_tensor_holds(report):
    counts = operator_values(report, 0)["histogram"]
    assert counts["representable"] == pytest.approx((-1.28, 1.27))
    assert sum(counts["quantised"]) == sum(counts["reference"]) == 12 * 70 * 10
    assert counts["reference"][-2] and not counts["quantised"][-2]


def test_every_operator_has_an_answer_that_json_can_hold(report):
    answers = [operator_values(report, row.index) | {"buffers": None} for row in report.operators]
    assert ["lacks" in answer for answer in answers] == [row.type == "ARG_MAX" for row in report.operators]
    json.dumps([answers, MeasuredValues(report).data], allow_nan=False)


def test_the_graph_is_darkest_where_the_error_is(report):
    levels = MeasuredValues(report).data["colourings"]["Quantisation error, own"]["levels"]
    assert (levels[0], levels[1], levels[-1]) == (5, 1, 0)


def test_the_headline_says_when_the_input_was_noise(report):
    assert "proves little" in measure(report.model, (), "").data["headline"]


def test_another_models_report_is_refused(report):
    with pytest.raises(nv.NpuvizError, match="quantisation_error for"):
        measurement_for(nv.example("ds_cnn"), report)
