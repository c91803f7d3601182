"""The figures draw the result's own numbers."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.text import Text

import npuviz as nv
from npuviz.plots.lettering import ScaledLabel
from npuviz.plots.timeline import lane_bars
from npuviz.results.records import VelaFigures
from npuviz.text.units import KIB
from npuviz.views.stripe_steps import middle_step, stripe_steps
from tests.awkward import awkward_result
from tests.explorer_models import small_model
from tests.shared import shared_model, shared_path


def legend(figure):
    return [text.get_text() for text in figure.axes[0].get_legend().get_texts()]


def line(figure, label):
    [found] = [line for line in figure.axes[0].lines if line.get_label().startswith(label)]
    return found


def test_memory_has_a_rectangle_for_each_buffer_and_the_budget():
    result = awkward_result()
    figure = result.plot("memory")
    filled = [boxes for boxes in figure.axes[0].findobj(PolyCollection) if boxes.get_facecolor().size]
    drawn = [tuple(path.get_extents().intervaly * KIB) for boxes in filled for path in boxes.get_paths()]
    buffers = [buffer for buffer in result.buffers if buffer.memory == "sram"]
    assert sorted(drawn) == sorted((buffer.offset, buffer.offset + buffer.size) for buffer in buffers)
    assert line(figure, "Budget").get_ydata()[0] == 64


def test_the_trade_off_has_every_point_and_velas_own():
    result = replace(awkward_result(), vela=VelaFigures("5.2.0", (), 100 * KIB, 500_000, False))
    figure = result.plot("tradeoff")
    sizes = line(figure, "npuviz's frontier").get_xdata()
    assert [size * KIB for size in sizes] == [point.sram_bytes for point in result.frontier]
    assert line(figure, "Vela 5.2.0").get_xdata()[0] == 100


def test_the_timeline_marks_an_unknown_time_and_names_only_what_it_shows():
    assert "CPU operator whose time is unknown" in legend(awkward_result().plot("timeline"))
    assert nv.compile("ds_cnn", "cortex-m55").plot("timeline").axes[0].get_legend() is None


def test_merged_bars_keep_the_time_that_an_engine_works():
    count = 100_000
    start = np.arange(count) * 10
    columns = {"lane": np.zeros(count, int), "start": start, "end": start + 8, "busy": np.full(count, 2)}
    bars = lane_bars(replace(awkward_result().timeline, **columns), np.ones(count, bool), 0, 10 * count)
    assert len(bars.start) <= 1000
    assert (bars.occupied * (bars.end - bars.start)).sum() == pytest.approx(8 * count)
    assert (bars.busy * (bars.end - bars.start)).sum() == pytest.approx(2 * count)


@pytest.mark.parametrize(("buffering", "recomputed_rows"), [("rolling", 0), ("recompute", 2)])
def test_a_three_row_window_has_a_halo_of_two_rows(buffering, recomputed_rows):
    steps = list(stripe_steps(awkward_result().with_stripes(0, 4, buffering).walk(0)))
    inner, output = steps[middle_step(steps) - 1 : middle_step(steps) + 1]
    assert (output.stripe, output.write.rows) == (5, range(16, 20))
    assert (output.reads[0].rows_again, inner.write.rows_again) == (2, recomputed_rows)


def test_figures_show_the_chosen_memory_stretch_lanes_axis_and_overlay():
    result = awkward_result()
    flash = result.plot("memory", memory="Flash").axes[0]
    assert flash.get_ylabel().startswith("Flash address")
    assert result.plot("memory", steps=(1, 2)).axes[0].get_xlim()[0] == len(result.steps[0].operators)
    timeline = result.plot("timeline", lanes="operator", seconds=(1e-5, 1e-4)).axes[0]
    assert timeline.get_xlim() == pytest.approx((10, 100))
    assert timeline.get_yticklabels()[1].get_text() == "#0 Conv"
    figure = result.plot("tradeoff", time="npu", overlay="ethos-u55-32")
    other = result.recompiled(target="ethos-u55-32")
    drawn = line(figure, "npuviz's frontier on ethos-u55-32").get_ydata()
    assert drawn[0] / line(figure, "npuviz's frontier on ethos-u55-128").get_ydata()[0] == pytest.approx(
        other.frontier[0].npu_cycles / result.frontier[0].npu_cycles
    )
    graph = result.plot("graph", colour="cycles", window=(0, 0, 150, 140))
    assert graph.axes[0].get_ylim() == (140, 0)
    assert any(label.startswith("Up to") for label in legend(graph))


def test_a_sweep_over_all_targets_tells_each_apart_and_names_those_left_out():
    figure = nv.sweep([small_model()], nv.target_names()).plot()
    FigureCanvasAgg(figure).draw()
    labels = [text for text in figure.axes[0].texts if text.get_text() in nv.target_names()]
    boxes = [Text.get_window_extent(label) for label in labels]
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
    assert len({label.get_color() for label in labels}) == len(labels) > 12
    notes = " ".join(text.get_text() for text in figure.axes[0].texts if "Not drawn" in text.get_text())
    assert all(name in notes for name in set(nv.target_names()) - {label.get_text() for label in labels})


def test_stripes_shows_the_cascade_that_is_asked_for_or_else_the_one_that_saves_most():
    b = nv.GraphBuilder()
    x = b.input((1, 32, 32, 16))
    for width in (64, 256):
        x = b.conv2d(b.conv2d(x, width), 16)
    result = nv.compile(b.build(x), "ethos-u55-128", sram="70KiB")
    [widest] = [cascade for cascade in result.cascades if 3 in cascade.operators]
    assert result.plot("stripes").axes[0].get_title("left").startswith(f"Cascade {widest.id} ")
    assert widest.id > 0
    assert result.plot("stripes", cascade=0).axes[0].get_title("left").startswith("Cascade 0 ")


def test_a_schedule_without_cascades_points_to_one_that_has_some():
    figure = awkward_result().with_sram("1MiB").at_point(-1).plot("stripes")
    assert any("result.at_point(0)" in text.get_text() for text in figure.findobj(Text))


def test_a_large_graph_folds_the_npus_operators_and_shows_each_of_the_cpus():
    support = nv.check(shared_model("movenet_lightning"), "ethos-u55-128")
    labels = [label.get_text() for label in support.plot().findobj(ScaledLabel)]
    assert any(label.startswith("CONV_2D +") for label in labels)
    on_cpu = {f"#{operator.index}" for operator in support.operators if operator.placement == "cpu"}
    assert on_cpu <= {label.split()[0] for label in labels}


def test_a_compiled_files_graph_counts_layers_and_tells_kernels_apart():
    result = nv.compile(shared_path("vendors/mobilenet_v2_11_delegates.pte"))
    texts = [text.get_text() for text in result.plot("graph").findobj(Text)]
    assert any(text.startswith(f"{len(result.layers)} of 148 layers on the NPU") for text in texts)
    assert {"Quantize", "Dequant"} <= set(texts)


def test_panels_that_share_an_axis_keep_the_taller_ones_top():
    large, small = awkward_result().at_point(-1), awkward_result().at_point(0)
    figure = Figure()
    left, right = figure.subplots(1, 2, sharey=True)
    large.plot("memory", ax=left)
    small.plot("memory", ax=right)
    assert left.get_ylim()[1] * KIB > large.sram_bytes > 64 * KIB
