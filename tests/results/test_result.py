import itertools
import json
import pickle

import pytest

import npuviz as nv
from tests.shared import shared_model

U55 = "ethos-u55-128"


@pytest.fixture(scope="module")
def resnet():
    return nv.compile("resnet8", U55)


def assert_sound_report(report):
    assert json.loads(json.dumps(report, allow_nan=False)) == report
    operators, buffers = report["operators"], report["buffers"]
    assert [operator["index"] for operator in operators] == list(range(len(operators)))
    assert all(operator["reasons"] for operator in operators if operator["placement"] == "cpu")
    assert sum(operator["npu_cycles"] for operator in operators) == report["npu_cycles"]
    assert sorted(i for p in report["partitions"] for i in p["operators"]) == list(range(len(operators)))
    for memory in ("sram", "dram", "flash"):
        own = sorted((b for b in buffers if b["memory"] == memory), key=lambda buffer: buffer["offset"])
        assert max((b["offset"] + b["size"] for b in own), default=0) == report[f"{memory}_bytes"]
        assert all(buffer["offset"] % 16 == 0 for buffer in own)
        for low, high in itertools.combinations(own, 2):
            apart = low["last_step"] < high["first_step"] or high["last_step"] < low["first_step"]
            assert apart or low["offset"] + low["size"] <= high["offset"]
    for smaller, faster in itertools.pairwise(report["frontier"]):
        assert smaller["sram_bytes"] < faster["sram_bytes"] and smaller["npu_cycles"] > faster["npu_cycles"]


@pytest.mark.parametrize("target", [U55, "ethos-u65-256", "ethos-n78", "rk3588", "neon"])
@pytest.mark.parametrize("name", ["movenet_lightning", "okay_nabu", "split_concat", "mlperf_resnet8_float"])
def test_reports_are_sound(name, target):
    result = nv.compile(shared_model(name), target)
    for picked in (result, result.with_optimise("size")):
        assert_sound_report(picked.to_dict())


@pytest.mark.parametrize("target", [U55, "ethos-u65-256", "ethos-n78", "rk3588"])
def test_every_frontier_point_is_what_its_budget_gives(target):
    resnet = nv.compile("resnet8", target)
    assert len(resnet.frontier) > 5
    for point in resnet.frontier:
        picked = resnet.with_sram(point.sram_bytes)
        assert (picked.fits, picked.sram_bytes, picked.npu_cycles) == (
            True,
            point.sram_bytes,
            point.npu_cycles,
        )
        assert_sound_report(picked.to_dict())


def test_when_nothing_fits_the_smallest_schedule_says_by_how_much(resnet):
    least = resnet.frontier[0].sram_bytes
    result = resnet.with_sram(least - 1024)
    assert (result.fits, result.sram_bytes, result.peak.over_budget_bytes) == (False, least, 1024)
    assert sum(buffer.size for buffer in result.peak.buffers) == result.peak.live_bytes
    assert "1 KiB over" in result.explanation[0]


def test_no_budget_gives_the_fastest_and_size_the_smallest(resnet):
    assert (resnet.budget_bytes, resnet.fits, resnet.point) == (None, True, len(resnet.frontier) - 1)
    assert nv.compile("resnet8", U55, "1 mb", " Size").sram_bytes == resnet.frontier[0].sram_bytes


def test_a_budget_beyond_the_chip_gives_it_no_more_sram():
    own = nv.compile("mobilenet_v1", "ethos-n78")
    assert own.with_sram("64M").sram_bytes == own.sram_bytes <= own.budget_bytes


def test_results_are_repeatable_and_survive_pickling(resnet):
    assert nv.compile("resnet8", U55).to_dict() == resnet.to_dict()
    assert pickle.loads(pickle.dumps(resnet)).to_dict() == resnet.to_dict()


def test_a_compiled_file_reports_what_it_holds_and_no_more():
    result = nv.compile(shared_model("person_detect_vela"), U55, sram="32KiB")
    report = result.to_dict()
    assert report["precompiled"] and report["sram_bytes"] > 32 * 1024
    assert (report["fits"], report["npu_cycles"], report["frontier"]) == (False, None, [])


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (("resnet9", U55), "resnet8"),
        (("resnet8", "ethos-u55-182"), U55),
        (("resnet8", U55, "lots"), "lots"),
        (("resnet8", U55, None, "speed"), "performance"),
        ((b"not a model at all", U55), "(?i)tflite"),
        ((None, U55), "None"),
    ],
)
def test_bad_arguments_are_refused(arguments, complaint):
    with pytest.raises(nv.NpuvizError, match=complaint):
        nv.compile(*arguments)
