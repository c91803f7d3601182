"""The text and HTML summaries, the report and the list of targets."""

import io
import sys
from dataclasses import replace
from html.parser import HTMLParser

import pytest

import npuviz as nv
from npuviz.results.records import VelaFigures
from npuviz.text.escaping import wrapped
from npuviz.text.units import KIB, format_bytes
from npuviz.views import html, text
from npuviz.views.causes import cpu_causes
from npuviz.views.text.terminal import WIDTH
from npuviz.views.verdicts import chips
from tests import awkward
from tests.awkward import awkward_result, synthetic_result
from tests.shared import shared_model

SUBJECTS = {
    "model": lambda result: result.model,
    "support": lambda result: result.support,
    "result": lambda result: result,
    "run": lambda result: result.simulate(stop_at_custom=True, progress=False),
}


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def flat(lines):
    return " ".join(lines.split())


def report(name, target="ethos-u55-128", **options):
    return flat(text.report(nv.compile(shared_model(name), target, **options)))


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("model", awkward.INPUT),
        ("support", awkward.CUSTOM),
        ("result", awkward.MODEL),
        ("run", "]]><!--画像"),
    ],
)
def test_names_are_text_in_a_summary(kind, name):
    subject = SUBJECTS[kind](awkward_result())
    page = Page(html.summary(subject))
    assert page.tags == {"div", "strong", "table", "tr", "th", "td"}
    assert "mathjax_ignore" in html.summary(subject)
    for shown in (page.text, flat(repr(subject))):
        assert awkward.MODEL in shown and name in shown


def test_names_are_text_in_a_table():
    page = Page(awkward_result().operators._repr_html_())
    assert page.tags == {"div", "table", "thead", "tbody", "tr", "th", "td", "p"}
    assert awkward.INNER in page.text


def test_names_reach_a_terminal_as_they_are_but_for_control_characters():
    lines = text.report(awkward_result())
    assert all(name in flat(lines) for name in (awkward.MODEL, awkward.INNER, awkward.CUSTOM))
    assert all(line.isprintable() for line in lines.split("\n"))


def test_an_ascii_terminal_gets_ascii(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii"))
    lines = text.report(awkward_result())
    assert lines.isascii()
    assert "\\u6a21\\u578b" in lines and "x32x16" in lines


@pytest.mark.parametrize("kind", ["support", "result", "run"])
def test_a_summary_says_that_the_quantisation_is_synthetic(kind):
    subject = SUBJECTS[kind](synthetic_result())
    assert "quantisation is synthetic" in flat(repr(subject))
    assert "quantisation is synthetic" in html.summary(subject)


def test_a_fit_says_whose_it_is_and_what_it_leaves_out():
    result = awkward_result()
    summary = flat(repr(result))
    assert f"Fits in 64 KiB: npuviz's schedule needs {format_bytes(result.sram_bytes)}" in summary
    assert all(part in summary for part in ("by cascading", "bookkeeping", "DRAM", "flash", "nv.with_vela"))
    small = result.with_sram("8KiB")
    assert f"{format_bytes(small.sram_bytes + small.needs.runtime_bytes - 8 * KIB)} too much" in flat(
        repr(small)
    )


@pytest.mark.parametrize(
    ("figures", "expected"),
    [
        (VelaFigures("5.2.0", (), 100 * KIB, 1, False), "Does not fit in 64 KiB: Vela 5.2.0 needs 100 KiB"),
        (VelaFigures("5.2.0", (), None, None, None, error="It crashed."), "No figure from Vela. It crashed."),
    ],
)
def test_velas_figure_stands_beside_npuvizs(figures, expected):
    assert expected in flat(text.report(replace(awkward_result(), vela=figures)))


def test_a_latency_that_leaves_something_out_is_a_lower_bound():
    assert "Estimated latency at least" in repr(awkward_result())
    assert "at least" not in repr(synthetic_result())


@pytest.mark.parametrize("name", ["mlperf_resnet8_float", "mlperf_kws_hybrid"])
def test_a_float_model_gets_one_message(name):
    lines = report(name)
    assert lines.count("--quantise int8") == 1
    assert "float32" not in lines


def test_a_float_tail_of_a_quantised_model_is_listed():
    assert "float32" in repr(nv.check(nv.example("detector", size=32), "ethos-u55-128"))


def test_a_compiled_file_is_never_shown_as_on_the_cpu_or_as_free():
    vela, edge_tpu = report("person_detect_vela"), report("mobilenet_v1_edgetpu")
    assert "Vela's schedule needs" in vela and "Unknown: the file does not say" in edge_tpu
    assert "Latency unknown" in edge_tpu and " 0 B" not in edge_tpu
    for lines in (vela, edge_tpu):
        assert "Already compiled" in lines and "On the CPU" not in lines


def test_a_report_is_about_one_screen():
    lines = text.report(nv.compile(shared_model("movenet_lightning"), "ethos-u55-128", "400KiB")).split("\n")
    assert len(lines) <= 70
    assert max(map(len, lines[1:])) <= WIDTH


def test_the_resolver_is_listed_only_for_firmware():
    assert "AddEthosU()" in report("mlperf_kws")
    assert "resolver" not in report("mlperf_kws", "ethos-n78")


def test_every_cpu_operator_has_one_cause():
    operators = nv.check(shared_model("movenet_lightning"), "ethos-u55-128").operators
    causes = cpu_causes(operators)
    listed = [operator.index for cause in causes for operator in (*cause.roots, *cause.followers)]
    assert sorted(listed) == [operator.index for operator in operators if operator.placement == "cpu"]
    assert all(cause.reasons for cause in causes)


def test_types_with_one_remedy_are_one_cause():
    largest, *_ = cpu_causes(nv.check(shared_model("okay_nabu"), "ethos-u55-128").operators)
    assert "VAR_HANDLE, READ_VARIABLE or ASSIGN_VARIABLE" in largest.reasons[0].message


@pytest.mark.parametrize("width", range(14, 30))
def test_a_line_never_parts_a_figure_from_its_unit(width):
    lines = wrapped("It needs 2.42 MiB and takes 20 ms, or 7.29 M cycles.", width)
    assert all(any(figure in line for line in lines) for figure in ("2.42 MiB", "20 ms", "7.29 M"))


def test_the_catalogue_has_every_target():
    starts = {line.split()[0] for line in text.targets().split("\n") if line}
    assert set(nv.target_names()) <= starts


def test_a_model_that_leaves_the_npu_idle_is_not_said_to_fit_in_no_bytes():
    result = nv.compile(synthetic_result().model, "rv1126")
    for shown in (repr(result), repr(nv.advise(result))):
        assert "othing runs on an NPU" in flat(shown)
    assert chips(result)[0].tick is None
    assert "as an order of magnitude" in repr(result)


def test_a_report_that_does_not_fit_points_to_the_advice():
    assert "npuviz advise" in text.report(awkward_result().with_sram("1K"))
    assert "npuviz advise" not in text.report(awkward_result())


def test_a_run_shows_the_other_memories():
    assert "flash" in repr(synthetic_result().simulate())


def test_tables_and_analyses_print_on_an_ascii_terminal(monkeypatch):
    result = awkward_result()
    subjects = [result.operators, result.cascades, nv.advise(result, vela=False), nv.compare(result, result)]
    subjects.append(nv.sweep(result.model, result.target))
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii"))
    assert all(repr(subject).isascii() for subject in subjects)
