import pickle

import pytest

import npuviz as nv
from npuviz.compiler.targets import board_names, option_choices, other_npus

KIB, MIB = 1024, 1024 * 1024
OWN = """\
[Board]
version=1
name=doorbell
npu=ethos-u55-128
host_mhz=200
arena=300KiB
flash=2MiB

[Assumed]
arena=The camera's buffers take the rest

[System_Config.Doorbell]
inherit=System_Config.Ethos_U55_Deep_Embedded
OffChipFlash_clock_scale=0.25
"""


@pytest.fixture
def saved(tmp_path):
    def save(text, name="board.ini"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return save


def facts(target):
    board = target.board
    limits = board.arena_bytes, board.flash_bytes, board.weights, board.vela_version
    return target.name, target.clock_hz, target.memory, target.cost, target.host, limits


@pytest.mark.parametrize("name", board_names())
def test_every_board_has_limits_with_sources_and_can_be_made_again(name):
    target = nv.target(f" {name.upper()}")
    board = target.board
    assert target.name == board.name == name
    assert target.memory.default_budget == board.arena_bytes > 0
    assert {"arena", "flash", "system_config"} <= board.sources.keys() | board.assumed.keys()
    for copy in nv.target(name, **target.parameters), pickle.loads(pickle.dumps(target)):
        assert (facts(copy), copy.board.assumed) == (facts(target), board.assumed)
    for option, values in option_choices(target).items():
        for value in values:
            assert nv.target(target, **{option: value}).parameters[option] == value


@pytest.mark.parametrize(
    ("name", "megahertz", "weight_rate", "arena", "weights"),
    [
        ("grove-vision-ai-v2", 400, 8 / 64, 1110 * KIB, "flash"),
        ("imx93", 1000, 3.75, 384 * KIB, "dram"),
        ("ek-ra8p1", 500, 8 * 0.465, 1664 * KIB, "flash"),
        ("psoc-edge-e84", 400, 8 * 0.47, 4352 * KIB, "sram"),
        ("corstone-320", 500, 7.5, 384 * KIB, "dram"),
    ],
)
def test_the_vendors_values(name, megahertz, weight_rate, arena, weights):
    target = nv.target(name, sram_speed=1, external_speed=1)
    assert (target.clock_hz, target.board.weights) == (megahertz * 1e6, weights)
    assert target.memory.constants.bytes_per_cycle == pytest.approx(weight_rate)
    assert target.weights_in_sram == (weights == "sram")
    assert nv.compile("ds_cnn", target).budget_bytes == arena


def test_options_override_values_and_their_labels():
    target = nv.target(
        "openmv-ae3-hp", arena="1M", flash=4096, vela="5.2.0", clock_mhz=100, offchipflash_clock_scale=0.5
    )
    board = target.board
    assert (board.arena_bytes, board.flash_bytes, board.vela_version) == (MIB, 4096, "5.2.0")
    assert not {"arena", "flash"} & (board.assumed.keys() | board.sources.keys())
    assert "core_clock=100000000\n" in target.vela_config
    assert "OffChipFlash_clock_scale=0.5\n" in target.vela_config
    assert facts(nv.target(target, Arena="2M")) == facts(nv.target(target, arena=2 * MIB))


def test_limits_follow_the_system_and_the_mode():
    assert nv.target("alif-e7-hp", system_config="RTSS_HP_SRAM_OSPI").board.flash_bytes == 32 * MIB
    assert nv.target("corstone-320", memory_mode="Shared_Sram").board.arena_bytes == 4 * MIB
    assert nv.target("imx93", arena="512K").memory.default_budget == 512 * KIB


def test_another_npu_changes_nothing_else(saved):
    config = saved(OWN[OWN.index("[System") :])
    own = nv.target("ethos-u55-64", config=config, memory_mode="Sram_Only", host="neon", weights="flash")
    larger = nv.target(own, npu="ethos-u55-256")
    assert (larger.name, larger.cost.macs_per_cycle) == ("ethos-u55-256", 256)
    assert (larger.parameters, larger.memory, larger.host) == (own.parameters, own.memory, own.host)
    assert {str(other.parameters) for other in other_npus(own)} == {str(own.parameters)}
    assert [other.cost.macs_per_cycle for other in other_npus(nv.target("corstone-300"))] == [32, 64, 256]
    assert other_npus(nv.target("imx93")) == other_npus(nv.target("rk3588")) == []
    assert "has no ethos-u65-512" in nv.target("imx93", npu="ethos-u65-512").notes[-1]


def test_vela_is_given_the_right_bus_width():
    """Vela 5 doubles it unless the system's name starts with Ethos_U55."""
    b = nv.GraphBuilder()
    result = nv.with_vela(nv.compile(b.build(b.dense(b.input((1, 256)), 256)), "grove-vision-ai-v2"))
    assert result.vela.npu_cycles == pytest.approx(result.npu_cycles, rel=0.15)


def test_sram_only_shares_the_sram_unless_told_otherwise():
    only = nv.target("ethos-u55-128", memory_mode="Sram_Only")
    assert only.weights_in_sram
    assert not nv.target(only, weights="Flash").weights_in_sram
    assert not nv.target("ethos-u55-128").weights_in_sram
    with pytest.raises(nv.NpuvizError, match="give memory_mode=Sram_Only"):
        nv.target("ethos-u55-128", weights="sram")


def test_a_users_own_board(saved):
    target = nv.target(saved(OWN))
    assert (target.name, target.clock_hz, target.host.clock_hz) == ("doorbell", 200e6, 200e6)
    assert (target.memory.constants.read_bytes_per_cycle, target.board.flash_bytes) == (2, 2 * MIB)
    assert target.board.assumed == {"arena": "The camera's buffers take the rest"}
    assert nv.compile("ds_cnn", str(saved(OWN))).budget_bytes == 300 * KIB
    assert nv.target(target, npu="ethos-u55-32").board.arena_bytes == 300 * KIB
    as_saved = OWN.replace("[Board]", "[ board ]").replace("arena=300KiB", "Arena = 300 kB ; free")
    assert facts(nv.target(saved(as_saved.replace("\n", "\r\n").encode("utf-8-sig")))) == facts(target)


def test_a_board_that_inherits(saved):
    target = nv.target(saved("[Board]\nversion=1\ninherit=Alif-E7-HP\nflash=1M", "mine.ini"))
    assert (target.name, target.memory, target.board.flash_bytes) == (
        "mine",
        nv.target("alif-e7-hp").memory,
        MIB,
    )
    assert "flash" not in target.board.assumed
    assert nv.target(target, system_config="RTSS_HP_SRAM_OSPI").board.flash_bytes == MIB


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version=1", "version=2", "reads version 1"),
        ("version=1", "", "Add the line version=1"),
        ("arena=3", "areana=3", "Did you mean 'arena'"),
        ("300KiB", "lots", "arena: Cannot read"),
        ("npu=ethos-u55-128", "", "has no npu"),
        ("[Board]", "[Notes]", "not a board"),
        ("[Board]", "[Boardd]", "Did you mean .Board."),
        ("host_mhz=200", "host_mhz=200e6", "host_mhz must be from"),
    ],
)
def test_refusals(saved, old, new, message):
    with pytest.raises(nv.NpuvizError, match=message):
        nv.target(saved(OWN.replace(old, new)))


def test_a_pinned_vela_that_the_rules_do_not_follow_is_stated():
    assert "pins 4.0.1" in nv.target("m55m1").board.assumed["placement"]
    assert "pins 4.0.1" in str(nv.compile("ds_cnn", "m55m1")).replace("\n", " ")
    assert "placement" not in nv.target("m55m1", vela="5.2").board.assumed
    assert "placement" not in nv.target("grove-vision-ai-v2").board.assumed


def test_a_board_says_what_its_own_times_were_checked_against(tmp_path):
    label = nv.target("imx93").accuracy
    assert "published times" in label and "Vela" in nv.target("openmv-ae3-hp").accuracy
    assert nv.target("imx93", arena="256KiB").accuracy == label
    (path := tmp_path / "mine.ini").write_text("[Board]\nversion=1\ninherit=imx93\nclock_mhz=800")
    for changed in nv.target("imx93", clock_mhz=800), nv.target(path):
        assert changed.accuracy == f"{label} (for imx93 without changes)"
