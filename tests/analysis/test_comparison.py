import json

import pytest

import npuviz as nv
from npuviz.analysis.comparison.alignment import aligned
from npuviz.analysis.comparison.differences import layer_name
from npuviz.text.units import format_bytes
from tests.analysis.networks import U55, softmax_head, wrapped_in_float
from tests.shared import shared_model


def chain(*widths, side=16):
    """Its layers' names count up, so they shift when one is added."""
    b = nv.GraphBuilder("chain")
    x = b.input((1, side, side, 3))
    for width in widths:
        x = b.conv2d(x, width, 3) if width else b.max_pool(x, 3, stride=1, padding="same")
    return b.build(x)


@pytest.mark.parametrize(
    ("other", "rows"),
    [
        (chain(8, 8, 0, 16, 4), [[0, 0], [1, 2], [2, 3], [3, 4], [None, 1]]),
        (chain(8, 8, 0, 16, 4, side=8), [[0, 0], [1, 2], [2, 3], [3, 4], [None, 1]]),
        (chain(8, 0, 32, 4), [[0, 0], [1, 1], [2, 2], [3, 3]]),
        (chain(8, 16, 4), [[0, 0], [1, None], [2, 1], [3, 2]]),
    ],
    ids=["added", "added and resized", "widened", "removed"],
)
def test_layers_are_matched_across_exports(other, rows):
    assert aligned([chain(8, 0, 16, 4).graph, other.graph]) == rows


def test_branches_are_matched_in_whichever_order_they_run():
    def branches(*widths):
        b = nv.GraphBuilder()
        x = b.input((1, 8, 8, 3))
        return b.build(*(b.conv2d(x, width) for width in widths)).graph

    assert aligned([branches(4, 8, 12), branches(12, 4, 8)]) == [[0, 1], [1, 2], [2, 0]]


def test_the_operator_that_moved_accounts_for_the_difference():
    model = softmax_head()
    results = {"npu": nv.compile(model, U55), "pinned": nv.compile(model, U55, cpu="SOFTMAX")}
    comparison = nv.compare(results)
    first = comparison.operators[0]
    assert (first.type, first.indices, first.placements) == ("SOFTMAX", (1, 1), ("npu", "cpu"))
    assert first.seconds == tuple(result.operators[1].seconds for result in results.values())
    assert "On the CPU only in 'pinned': 1 operator (SOFTMAX)" in comparison.explanation[0]
    assert "#1 in 'npu' and at #1 SOFTMAX in 'pinned'" in comparison.explanation[0]


def test_an_edit_is_explained_by_the_operators_that_it_removed():
    model = wrapped_in_float()
    comparison = nv.compare(nv.compile(model, U55), nv.compile(nv.strip_io(model), U55))
    assert comparison.names == ("wrapped", "wrapped_edited")
    assert {layer.type for layer in comparison.operators if None in layer.indices} == {
        "QUANTIZE",
        "DEQUANTIZE",
    }
    assert "less than 'wrapped'" in comparison.explanation[0]
    assert "absent" in repr(comparison)


def test_names_are_what_sets_the_results_apart():
    result = nv.compile(chain(8), U55)
    assert nv.compare([result, result.recompiled(target="rk3588")]).names == (U55, "rk3588")
    assert nv.compare(result, result.with_sram("8K")).names == ("no limit", "8 KiB")
    assert nv.compare(result, result).names == ("chain", "chain (2)")
    assert nv.compare(result, result).explanation == ("'chain (2)' takes as long as 'chain'.",)


def test_a_compiled_file_has_an_unknown_latency():
    files = ("person_detect", "person_detect_vela")
    comparison = nv.compare(nv.compile(shared_model(name), U55) for name in files)
    assert "'person_detect_vela' is unknown" in comparison.explanation[0]
    assert json.loads(json.dumps(comparison.to_dict()))["results"][1]["latency_seconds"] is None
    assert "unknown" in repr(comparison)


def test_the_plot_has_a_bar_for_each_time_and_names_stay_text():
    results = [nv.compile(chain(8, 16), target) for target in ("ethos-u55-32", "ethos-u55-256")]
    comparison = nv.compare(results, names=["<i>", "$a^$"])
    figure = comparison.plot()
    times = [layer.seconds[column] for column in (0, 1) for layer in comparison.operators]
    widths = [bar.get_width() for bar in figure.axes[0].patches]
    assert [width / widths[0] for width in widths] == pytest.approx([time / times[0] for time in times])
    assert figure._repr_png_().startswith(b"\x89PNG")
    assert "<i>" not in comparison._repr_html_()


def test_anything_but_two_or_more_results_is_refused():
    result = nv.compile(chain(8), U55)
    for arguments in [(), (result,), ([result],), (result, result.model), ("a.tflite",)]:
        with pytest.raises(nv.NpuvizError, match="compare"):
            nv.compare(*arguments)
    with pytest.raises(nv.NpuvizError, match="2 names"):
        nv.compare(result, result, names=["one"])


def test_a_compiled_files_sram_is_not_called_npuvizs():
    results = [nv.compile(shared_model(name), U55, "64K") for name in ("person_detect_vela", "person_detect")]
    rows = {line[:22].strip(): line[22:].split() for line in repr(nv.compare(results)).split("\n")}
    assert rows["npuviz's SRAM"][0] == rows["Vela's SRAM"][-1] == "-"


def test_a_source_and_a_compiled_file_are_compared_like_with_like():
    compiled = nv.compile(shared_model("person_detect_vela"))
    source = nv.compile(shared_model("person_detect"), compiled.target)
    [plain] = nv.compare(source, compiled).explanation
    assert "SRAM is not compared" in plain and "CUSTOM" not in plain
    source = nv.with_vela(source)
    [both] = nv.compare(source, compiled).explanation
    assert f"It uses {format_bytes(abs(compiled.sram_bytes - source.vela.sram_bytes))}" in both
    assert "by Vela's figures for both" in both


def test_two_compilers_schedules_for_one_model_are_subtracted():
    ours = nv.with_vela(nv.compile(nv.example("mobilenet_v1", size=64), U55, optimise="size"))
    [text] = nv.compare(ours.vela.result, ours).explanation
    assert f"{format_bytes(ours.vela.sram_bytes - ours.sram_bytes)} less SRAM for the same model" in text


def test_a_row_gives_each_models_own_index():
    model = wrapped_in_float()
    comparison = nv.compare(*(nv.compile(each, U55) for each in (model, nv.strip_io(model))))
    assert {"#0 / - QUANTIZE", "#2 / #1 CONV_2D"} <= set(map(layer_name, comparison.operators))
