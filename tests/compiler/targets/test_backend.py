import pytest

import npuviz as nv
from npuviz.compiler.targets import backend


@pytest.fixture
def backends(monkeypatch):
    """Every backend that is set up during the test."""
    started = []

    class Watched(backend.Backend):
        def __init__(self, target):
            super().__init__(target)
            started.append(self)

    monkeypatch.setattr(backend, "Backend", Watched)
    return started


@pytest.fixture(scope="module")
def result():
    b = nv.GraphBuilder()
    return nv.compile(b.build(b.conv2d(b.input((1, 8, 8, 8)), 8, 3)), "ethos-u55-128")


def test_each_run_has_its_own_backend_with_the_planned_memories(result, backends):
    held = {}

    def look(done, total):
        held.update({name: len(block) for name, block in backends[-1].allocations})

    for _ in range(2):
        result.simulate(progress=look)
    weights = next(buffer.size for buffer in result.buffers if "conv_2d/weights" in buffer.tensors)
    assert (held["sram"], held["flash"]) == (result.sram_bytes, weights)
    assert [(each.released, each.allocations) for each in backends] == [(True, [])] * 2


@pytest.mark.parametrize("error", [RuntimeError, KeyboardInterrupt])
def test_a_failed_run_releases_its_backend(result, backends, error):
    def fail(done, total):
        assert backends[0].allocations
        raise error

    simulator = result.simulator()
    with pytest.raises(error):
        simulator.run(progress=fail)
    assert backends[0].released and not backends[0].allocations
    assert (simulator.run().outputs[0] == result.simulate().outputs[0]).all()


def test_a_released_backend_refuses_work():
    with backend.backend_session(nv.target("neon")) as ended:
        assert len(ended.allocate("dram", 48)) == 48
    for action in ended.sync, lambda: ended.allocate("dram", 1):
        with pytest.raises(nv.NpuvizError, match="has ended"):
            action()


def test_more_memory_than_the_machine_has():
    with backend.backend_session(nv.target("neon")) as run, pytest.raises(nv.NpuvizError, match="no room"):
        run.allocate("dram", 2**60)
