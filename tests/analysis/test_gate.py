"""Several models together, and growth against a baseline."""

import json

import pytest

import npuviz as nv
from tests.shared import shared_model, shared_path

U55 = "ethos-u55-128"


def network(middle=16, extra=False):
    builder = nv.GraphBuilder("net")
    x = builder.conv2d(builder.input((1, 24, 24, 16)), 16, 3, name="first")
    x = builder.conv2d(x, 16, 1, name="inserted") if extra else x
    x = builder.conv2d(x, middle, 3, name="middle")
    return builder.build([builder.max_pool(x, 2, name="last")])


@pytest.fixture(scope="module")
def result():
    return nv.compile(network(), U55)


@pytest.fixture(scope="module")
def pair(result):
    return [result, nv.compile("ds_cnn", U55)]


def missed(verdict):
    return {check.name: check.operators for check in verdict.checks if not check.met}


def test_models_share_the_arena_and_add_up_the_rest(pair):
    joint = nv.together(pair)
    assert joint.needs.sram_bytes == max(each.sram_bytes for each in pair)
    assert joint.needs.runtime_bytes == sum(each.needs.runtime_bytes for each in pair)
    assert joint.needs.flash_bytes == sum(each.flash_bytes for each in pair)
    assert joint.frames_per_second == pytest.approx(1 / sum(each.latency_seconds for each in pair))


def test_a_limit_that_each_model_meets_can_be_missed_together(pair):
    flash = max(each.flash_bytes for each in pair)
    results = [each.recompiled(flash=flash) for each in pair]
    assert all(each.verdict.tick for each in results)
    assert missed(nv.together(results).verdict) == {"flash": ()}


def test_a_schedule_makes_room_for_the_other_models(pair):
    budget = max(each.sram_bytes + each.needs.runtime_bytes for each in pair)
    joint = nv.together([each.with_sram(budget) for each in pair])
    assert joint.verdict.tick and joint.needs.sram_bytes < max(each.sram_bytes for each in pair)


def test_a_model_with_state_keeps_its_own_arena(result):
    stateful = nv.compile(shared_model("mnist_lstm"), U55)
    assert nv.together([result, stateful]).needs.sram_bytes == result.sram_bytes + stateful.sram_bytes


def test_models_together_need_one_target_and_one_set_of_limits(result):
    for other in (result.with_sram("1M"), result.recompiled(target="ethos-u55-64"), "ds_cnn"):
        with pytest.raises(nv.NpuvizError):
            nv.together([result, other])


def test_an_unchanged_model_passes_with_no_tolerance(result, pair):
    for subject in (result, nv.together(pair)):
        verdict = nv.against_baseline(subject, subject.to_dict(), 0)
        assert verdict.tick and verdict.check("baseline_latency") and not verdict.notes


def test_growth_names_its_operator_even_when_the_numbers_shift(result):
    grown = missed(nv.against_baseline(nv.compile(network(64, extra=True), U55), result.to_dict()))
    assert grown.keys() == {"baseline_sram", "baseline_flash", "baseline_latency"}
    assert grown["baseline_flash"] == (2, 1) and grown["baseline_latency"][0] == 2
    assert 0 not in grown["baseline_sram"]


def test_an_operator_that_moves_to_the_cpu_is_named(result):
    assert missed(nv.against_baseline(result.recompiled(cpu=2), result.to_dict()))[
        "baseline_cpu_operators"
    ] == (2,)


@pytest.mark.parametrize(("tolerance", "passed"), [(0.04, False), (" 6 % ", True), ("0", False)])
def test_the_tolerance(result, tolerance, passed):
    report = result.to_dict() | {"latency_seconds": result.latency_seconds / 1.05}
    assert nv.against_baseline(result, report, tolerance).passed == passed


def test_a_report_of_the_first_release_is_compared_by_what_it_counted():
    stored = shared_path("released/report_v1.json")
    verdict = nv.against_baseline(nv.compile(shared_model("mlperf_vww"), "ethos-u55-256", "64K"), stored)
    assert verdict.check("baseline_flash").met
    assert "0.1.0" in verdict.notes[0] and U55 in verdict.notes[1]
    assert (
        not nv.against_baseline(nv.compile(shared_model("mlperf_ad01"), U55), stored)
        .check("baseline_flash")
        .met
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_baseline_as_windows_saves_it(result, tmp_path, encoding):
    (tmp_path / "last.json").write_text(json.dumps(result.to_dict(), indent=1), encoding, newline="\r\n")
    assert nv.against_baseline(result, tmp_path / "last.json").tick


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda report: "", "not JSON"),
        (lambda report: "[1]", "not those of a report"),
        (lambda report: '{"format_version": 1}', "lacks the key"),
        (lambda report: json.dumps(report | {"format_version": 2}), "later report format"),
        (lambda report: json.dumps(report | {"sram_bytes": "64K"}), "not those of a report"),
        (lambda report: json.dumps(report | {"latency_seconds": float("nan")}), "not those of a report"),
        (lambda report: json.dumps(report | {"models": [report] * 2}), "2 model"),
    ],
)
def test_a_bad_baseline_is_refused(result, tmp_path, change, complaint):
    (tmp_path / "last.json").write_text(change(result.to_dict()))
    with pytest.raises(nv.NpuvizError, match=complaint):
        nv.against_baseline(result, tmp_path / "last.json")
