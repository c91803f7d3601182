"""Vela's own schedule, by the source model's operators."""

import json

import pytest

import npuviz as nv
from tests import litert
from tests.shared import shared_model


@pytest.mark.parametrize(
    ("name", "target"),
    [("mlperf_resnet8", "ethos-u55-128"), ("mlperf_vww", "ethos-u85-256"), ("mcunet_vww", "ethos-u65-512")],
)
def test_it_has_velas_figures_and_the_sources_tensors(name, target):
    ours = nv.with_vela(nv.compile(shared_model(name), target, optimise="size"))
    velas = ours.vela.result
    assert velas.sram_bytes == ours.vela.sram_bytes
    assert [row.type for row in velas.operators] == [row.type for row in ours.operators]
    assert tuple(row.index for row in velas.operators if row.placement == "cpu") == ours.vela.cpu_operators
    for own, planned in zip(velas.operators, ours.operators, strict=True):
        if "CONV" in own.type:
            assert own.macs == planned.macs and own.npu_cycles > 0

    run = velas.simulate(keep=True, progress=False)
    reference = litert.reference_tensors(shared_model(name).read_bytes(), run.inputs)
    convolved = [row.output for row in velas.operators if "CONV" in row.type and row.output in run.tensors]
    assert len(convolved) > len(velas.operators) / 3
    assert all(litert.agrees(run.tensors[each], reference[each]) for each in convolved)


def test_it_says_why_ours_is_lower_and_stays_out_of_the_report():
    ours = nv.with_vela(nv.compile(shared_model("mlperf_resnet8"), "ethos-u55-128", optimise="size"))
    assert set(json.loads(json.dumps(ours.to_dict()))["vela"]).isdisjoint({"result", "_schedule"})
    velas = ours.vela.result
    assert all(buffer.tensors[0] in ours.model.graph.tensors for buffer in velas.peak.buffers)
    assert any("Vela holds 'model/activation/Relu' in 16 KiB; npuviz" in each for each in velas.explanation)
