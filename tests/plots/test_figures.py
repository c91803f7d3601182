"""What holds for every view: axes, formats, names, notes and real models."""

import io
import subprocess
import sys
from xml.etree import ElementTree

import matplotlib
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text

import npuviz as nv
from npuviz import plots
from npuviz.plots import lettering
from tests import awkward
from tests.awkward import awkward_result, synthetic_result
from tests.shared import shared_model

VIEWS = ("graph", "memory", "timeline", "stripes", "tradeoff")
every_view = pytest.mark.parametrize("view", VIEWS)

# A missing glyph and a layout that collapses are both only warnings.
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def saved(figure, format):
    file = io.BytesIO()
    figure.savefig(file, format=format)
    return file.getvalue()


def is_within_its_page(figure):
    FigureCanvasAgg(figure).draw()
    drawn, page = figure.get_tightbbox(), figure.bbox_inches
    return page.contains(*drawn.min) and page.contains(*drawn.max)


def words(artist):
    return " ".join(" ".join(text.get_text() for text in artist.findobj(Text)).split())


@every_view
def test_it_saves_as_png_and_pdf(view):
    figure = awkward_result().plot(view)
    assert saved(figure, "pdf").startswith(b"%PDF")
    assert figure._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("view", "names"),
    [
        ("graph", [awkward.INPUT, awkward.CUSTOM, "]]><!--"]),
        ("memory", [awkward.INPUT, '=1+1,"q"']),
        ("timeline", []),
        ("stripes", [awkward.INPUT, awkward.INNER, '=1+1,"q"']),
        ("tradeoff", []),
    ],
)
def test_names_are_text_in_svg(view, names):
    figure = awkward_result().plot(view)
    ElementTree.fromstring(saved(figure, "svg"))
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        elements = list(ElementTree.fromstring(saved(figure, "svg")).iter())
    lines = [element.text for element in elements if element.tag.endswith("}text")]
    for name in [awkward.MODEL.removesuffix("模型"), *names]:
        assert any(name in line for line in lines if line), name
    assert not {element.tag.rpartition("}")[2] for element in elements} & {"script", "img", "i", "b"}


def test_a_script_with_no_font_is_written_as_code_points(monkeypatch):
    monkeypatch.setattr(lettering, "_families", lambda: ["DejaVu Sans"])
    b = nv.GraphBuilder("a\U00017000b")
    figure = nv.compile(b.build(b.dense(b.input((1, 8)), 8)), "ethos-u55-128").plot("timeline")
    saved(figure, "png")
    assert "a\\U00017000b" in words(figure)


@every_view
def test_it_draws_on_the_given_axes_alone(view):
    figure = Figure((12, 5))
    left, right = figure.subplots(1, 2)
    untouched = len(left.get_children())
    assert awkward_result().plot(view, ax=right) is figure
    assert figure.axes == [left, right]
    assert right.collections or right.lines
    assert "ethos-u55-128" in words(right)
    assert len(left.get_children()) == untouched
    assert not (figure.texts or figure.legends)


@every_view
def test_it_says_that_the_quantisation_is_synthetic(view):
    assert "quantisation is synthetic" in words(synthetic_result().plot(view))


@pytest.mark.parametrize("view", ["graph", "memory", "tradeoff"])
def test_a_fit_says_whose_it_is(view):
    assert "Fits in 64 KiB: npuviz's schedule needs" in words(awkward_result().plot(view))


@pytest.mark.parametrize("name", ["okay_nabu", "mlperf_resnet8_float", "mobilenet_v1_edgetpu"])
def test_nothing_is_cut_off_for_a_real_model(name):
    result = nv.compile(shared_model(name), "ethos-u55-128", sram="100KiB", optimise="size")
    for view in VIEWS:
        assert is_within_its_page(result.plot(view)), view


def test_a_wide_graph_has_room_for_its_notes():
    support = nv.check(shared_model("ultraface_rfb_320.onnx"), "rk3588", quantise="int8")
    assert is_within_its_page(support.plot())


@pytest.mark.parametrize("view", VIEWS[1:])
def test_a_closed_format_gets_the_reason_in_place_of_a_picture(view):
    figure = nv.compile(shared_model("mobilenet_v1_edgetpu"), "ethos-u55-128").plot(view)
    assert "already compiled, so it has" in words(figure)


@pytest.mark.parametrize("view", ["graph", "timeline"])
def test_a_compiled_file_is_drawn_by_its_layers(view):
    assert "DEPTHWISE_CONV_2D" in words(nv.compile(shared_model("person_detect_vela")).plot(view))


@pytest.mark.parametrize("typed", ["Trade-off", " TRADEOFF ", "trade_off"])
def test_a_view_is_named_as_users_type_it(typed):
    assert "SRAM against latency" in words(awkward_result().plot(typed))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"view": "memroy"}, "Did you mean 'memory'"),
        ({"ax": Figure()}, "one matplotlib Axes, not Figure"),
        ({"view": "memory", "cascade": 0}, "no option cascade=. It takes ax=, memory="),
        ({"view": "timeline", "seconds": (2, 1)}, "a start and a later end"),
        ({"view": "stripes", "cascade": 9}, "no cascade 9"),
    ],
)
def test_a_mistake_is_one_line(arguments, message):
    with pytest.raises(nv.NpuvizError, match=message):
        awkward_result().plot(**arguments)


def test_a_support_result_has_a_graph_and_nothing_else():
    support = awkward_result().support
    assert "2 of 3 operators on the NPU" in words(plots.figure("graph", support))
    with pytest.raises(nv.NpuvizError, match=r"Use nv\.compile"):
        plots.figure("memory", support)


def test_a_summary_needs_no_matplotlib_and_a_figure_no_pyplot():
    script = (
        "import sys, npuviz as nv; result = nv.compile('ds_cnn', 'ethos-u55-128'); repr(result);"
        "assert 'matplotlib' not in sys.modules; result.plot('tradeoff');"
        "assert 'matplotlib.pyplot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
