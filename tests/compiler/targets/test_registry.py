import pickle

import numpy as np
import pytest

import npuviz as nv
from npuviz.cli import main
from npuviz.compiler.targets import option_choices, registry
from npuviz.compiler.targets.rknpu.chips import CHIPS

BUILT_IN = [
    *(f"ethos-u55-{macs}" for macs in (32, 64, 128, 256)),
    *(f"ethos-u65-{macs}" for macs in (256, 512)),
    *(f"ethos-u85-{macs}" for macs in (128, 256, 512, 1024, 2048)),
    *("ethos-n78", *CHIPS, "cortex-m55", "neon", "cl"),
]
CPUS = BUILT_IN[-3:]


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    monkeypatch.setattr(registry, "_entries", {name: registry._entries[name] for name in BUILT_IN})


@pytest.fixture(scope="module")
def model():
    b = nv.GraphBuilder(dtype="uint8")
    x = b.conv2d(b.input((1, 12, 12, 3)), 16, 3, activation="relu")
    return b.build(b.max_pool(b.add(x, b.depthwise_conv2d(x))))


def toy(macs=64):
    return nv.describe_npu("toy", rules=nv.RuleSet(["CONV_2D"]), macs_per_cycle=macs, clock_mhz=100)


def switch_off(*names):
    for name in names:
        registry._entries[name] = registry._entries[name]._replace(available=lambda: False)


def test_names():
    assert nv.target_names() == BUILT_IN


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_target_computes_the_same_outputs(name, model):
    result = nv.compile(model, name)
    assert {operator.placement for operator in result.operators} == {"cpu" if name in CPUS else "npu"}
    assert result.latency_seconds > 0
    expected = nv.compile(model, "cortex-m55").simulate().outputs[0]
    np.testing.assert_array_equal(result.simulate().outputs[0], expected)


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_target_can_be_made_again_and_pickled(name):
    target = nv.target(name)
    for copy in nv.target(name, **target.parameters), pickle.loads(pickle.dumps(target)):
        assert (copy.parameters, copy.memory, copy.cost) == (target.parameters, target.memory, target.cost)


@pytest.mark.parametrize("name", ["ethos-u55-128", "ethos-u65-256", "ethos-u85-256", "ethos-n78", "rk3588"])
def test_every_choice_on_offer_works(name):
    target = nv.target(name)
    for option, values in option_choices(target).items():
        assert target.parameters[option] in values
        for value in values:
            assert nv.target(target, **{option: value}).parameters[option] == value


def test_names_and_options_as_typed():
    target = nv.target(" Ethos-U55-128 ", **{"Memory-Mode": " sram_only"})
    assert (target.name, target.parameters["memory_mode"]) == ("ethos-u55-128", "Sram_Only")


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("ethos-u55-182", {}, "Did you mean 'ethos-u55-128'"),
        (None, {}, "Unknown target"),
        ("ethos-u55-128", {"memory_mod": "Sram_Only"}, "Did you mean 'memory_mode'"),
        ("ethos-u55-128", {"host": "z80"}, "Unknown host"),
        ("neon", {"clock_mhz": "nan"}, "a number above zero"),
        ("rk3566", {"cores": 3}, "must be one of 1,"),
    ],
)
def test_refusals(name, options, message):
    with pytest.raises(nv.NpuvizError, match=message):
        nv.target(name, **options)


def test_the_default_cpu_is_neon_then_cl():
    assert nv.target("cpu").name == "neon"
    switch_off("neon")
    assert nv.target("cpu").name == "cl"
    switch_off("cl")
    with pytest.raises(nv.NpuvizError, match="tried neon and cl"):
        nv.target("cpu")


def test_an_unavailable_target_is_neither_listed_nor_made():
    plugged_in = []
    nv.register_target(toy(), available=lambda: bool(plugged_in))
    assert "toy" not in nv.target_names()
    with pytest.raises(nv.NpuvizError, match="not available"):
        nv.target("toy")
    plugged_in.append(True)
    assert nv.target("toy").name == nv.target_names()[-1] == "toy"


def test_registering_again_replaces():
    nv.register_target(toy(64))
    nv.register_target(toy(128), "TOY")
    assert nv.target_names() == [*BUILT_IN, "TOY"]
    assert nv.target("toy").cost.macs_per_cycle == 128


def test_a_registered_function_gives_its_target_options():
    nv.register_target(lambda macs=64, unused=0: toy(macs), "family")
    large = nv.target("family", macs=256)
    assert (large.name, large.parameters) == ("family", {"macs": 256})
    assert nv.target(large, unused=1).cost.macs_per_cycle == 256


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: nv.register_target(toy(), "NEON"), "built-in"),
        (lambda: nv.register_target(toy(), "cpu"), "built-in"),
        (lambda: nv.register_target("toy"), "Give a target"),
        (lambda: nv.register_target(lambda: 3), "must return a target"),
        (lambda: nv.register_target(lambda macs: toy(macs)), "macs"),
        (lambda: nv.target(toy(), macs=3), "has no options"),
    ],
)
def test_refused_registrations(action, message):
    with pytest.raises(nv.NpuvizError, match=message):
        action()


def test_the_command_lists_every_target_with_what_it_follows(capsys):
    nv.register_target(toy())
    assert main(["targets"]) == 0
    text = " ".join(capsys.readouterr().out.split())
    assert "simulated" in text
    for target in map(nv.target, [*BUILT_IN, "toy"]):
        for words in (target.name, target.toolchain, target.accuracy, *target.parameters):
            assert words in text
