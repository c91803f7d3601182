import numpy as np
import pytest

import npuviz as nv
from tests.shared import shared_model

U55 = "ethos-u55-128"
LEFT, RIGHT = np.full((1, 8, 8, 4), 3, np.int8), np.full((1, 8, 8, 4), -7, np.int8)


@pytest.fixture(scope="module")
def result():
    b = nv.GraphBuilder()
    left, right = (b.input((1, 8, 8, 4), name=name, quantisation=(0.5, 1)) for name in ("left", "right"))
    padded = b.pad(b.sub(left, right, name="difference"), 1, name="padded")
    return nv.compile(b.build(b.conv2d(padded, 4, 3, padding="valid")), U55)


def test_inputs_go_by_position_or_by_name(result):
    by_position = result.simulate([LEFT, RIGHT]).outputs[0]
    assert np.array_equal(result.simulate({"right": RIGHT, "left": LEFT}).outputs[0], by_position)
    assert not np.array_equal(result.simulate([RIGHT, LEFT]).outputs[0], by_position)


def test_drawn_inputs_follow_the_seed(result):
    first, again, other = (result.simulate(seed=seed).inputs[0] for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_real_values_are_quantised_on_request(result):
    run = result.simulate([np.full(LEFT.shape, 1.2), np.full(LEFT.shape, -1e9)], quantise=True)
    assert [int(values.max()) for values in run.inputs] == [3, -128]


@pytest.mark.parametrize(
    ("inputs", "complaint"),
    [
        ([LEFT], "takes 2 input"),
        ({"left": LEFT}, "'right'"),
        ({"left": LEFT, "rihgt": RIGHT}, "right"),
        ([LEFT[0], RIGHT], r"'left' has the shape \(1, 8, 8, 4\)"),
        ([LEFT, RIGHT.astype(np.uint8)], "'right' has the type int8"),
        ([LEFT, RIGHT.astype(float)], "quantise=True"),
    ],
)
def test_wrong_inputs_are_refused(result, inputs, complaint):
    with pytest.raises(nv.NpuvizError, match=complaint):
        result.simulate(inputs)


def test_a_fused_tensor_names_the_pass_to_skip(result):
    assert list(result.simulate(keep="difference").tensors) == ["difference"]
    with pytest.raises(nv.NpuvizError, match=r"skip_passes=\['node_fusion'\]"):
        result.simulate(keep="padded")
    kept = result.recompiled(skip_passes=["node_fusion"]).simulate(keep=["padded", "difference"]).tensors
    assert np.array_equal(kept["padded"][:, 1:-1, 1:-1], kept["difference"])


def test_debug_files_show_the_commands_and_the_memories(result, tmp_path):
    run = result.simulate([LEFT, RIGHT], debug_dir=tmp_path / "new", dump_memory=True, dump_initial_sram=True)
    assert (tmp_path / "new/commands.txt").read_text().strip() == str(result.commands).strip()
    initial = (tmp_path / "new/sram_initial.bin").read_bytes()
    assert len(initial) == result.sram_bytes and LEFT.tobytes() in initial
    assert run.outputs[0].tobytes() in max(tmp_path.glob("new/sram_after_step_*")).read_bytes()
    with pytest.raises(nv.NpuvizError, match="debug_dir"):
        result.simulate(dump_memory=True)


def test_progress_is_reported_to_the_end(result):
    seen = []
    result.simulate(progress=lambda done, total: seen.append(done / total))
    assert seen == sorted(seen) and seen[-1] == 1


def test_an_interrupted_run_leaves_the_state_as_it_was():
    def interrupt(done, total):
        if done == total:
            raise KeyboardInterrupt

    result = nv.compile(shared_model("okay_nabu"), U55)
    simulator, fresh = result.simulator(), result.simulate(keep=True).tensors
    with pytest.raises(KeyboardInterrupt):
        simulator.run(progress=interrupt)
    first, second = (simulator.run(keep=True).tensors for _ in range(2))
    assert all(np.array_equal(first[name], fresh[name]) for name in fresh)
    assert not all(np.array_equal(second[name], fresh[name]) for name in fresh)


def test_a_custom_operator_stops_the_run_unless_it_is_supplied():
    result, name = nv.compile(shared_model("traffic_ssd"), "ethos-u65-512"), "TFLite_Detection_PostProcess"
    with pytest.raises(nv.NpuvizError, match=name):
        result.simulate()
    stopped = result.simulate(stop_at_custom=True)
    assert [values is None for values in stopped.outputs] == [True] * 4 + [False] * 2
    assert result.operators[stopped.stopped_at[0]].type == "CUSTOM"

    def post_process(boxes, scores, anchors):
        assert any(np.array_equal(boxes, values) for values in stopped.tensors.values())
        return [np.full(tensor.shape, 7) for tensor in result.model.outputs[:4]]

    assert all((values == 7).all() for values in result.simulate(custom={name: post_process}).outputs[:4])
