"""Agreement with the vendors' recorded answers."""

import pytest

from benchmarks import verdicts
from tests.shared import shared_path


@pytest.fixture(autouse=True)
def _needs_the_recorded_answers():
    shared_path("operators/verdicts.csv")


def _assert_agreement(answers, kinds):
    assert {answer.vendor for answer in answers} == kinds
    assert [answer for answer in answers if answer.ours != answer.vendor] == []


@pytest.mark.parametrize("target", verdicts.ETHOS_U)
def test_single_operators_are_placed_as_vela_places_them(target):
    _assert_agreement(verdicts.single_operator_answers(target), {"npu", "cpu", "error"})


def test_single_operators_get_the_ethos_n_librarys_level():
    answers = verdicts.single_operator_answers(verdicts.ETHOS_N)
    _assert_agreement(answers, {"supported", "estimate_only", "unsupported"})


def test_the_operators_of_models_get_the_ethos_n_librarys_level():
    _assert_agreement(verdicts.ethos_n_model_answers(), {"supported", "estimate_only", "unsupported"})


def test_models_leave_velas_operators_on_the_cpu_in_no_more_partitions():
    placements = verdicts.vela_placements()
    assert any(each.vendor_cpu for each in placements)
    assert [each.case for each in placements if each.our_cpu != each.vendor_cpu] == []
    assert [each.case for each in placements if each.our_partitions > each.vendor_partitions] == []


def test_the_benchmark_fails_below_99_percent(capsys):
    right, wrong = verdicts.Answer("a", "npu", "npu"), verdicts.Answer("b", "npu", "cpu")
    assert verdicts.report("title", [right] * 99 + [wrong])
    assert not verdicts.report("title", [right] * 98 + [wrong] * 2)
    assert "npu 98/100" in capsys.readouterr().out
