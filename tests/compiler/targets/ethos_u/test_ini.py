import json
from importlib.metadata import distribution

import pytest

import npuviz as nv
from npuviz.cli import main
from npuviz.compiler.targets.ethos_u.standard import STANDARD

BOARD = """\
; A board
[System_Config.Board]
core_clock=400e6
axi0_port=Sram
axi1_port=OffChipFlash
Sram_clock_scale=1.0
Sram_read_latency=32
OffChipFlash_clock_scale=0.25
OffChipFlash_burst_length=128

[Memory_Mode.Base]
const_mem_area=Axi1
arena_mem_area=Axi0
cache_mem_area=Axi0

[Memory_Mode.Mine]
inherit=Memory_Mode.Base
arena_cache_size=262144
"""


@pytest.fixture
def saved(tmp_path):
    def save(content, name="board.ini"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


def board(config, **options):
    return nv.target("ethos-u55-128", config=config, **{"memory_mode": "Mine", **options})


def test_values_and_inheritance(saved):
    target = board(saved(BOARD))
    memory = target.memory
    assert (target.clock_hz, memory.default_budget) == (400e6, 262144)
    assert (memory.arena.name, memory.arena.read_bytes_per_cycle, memory.arena.latency_cycles) == (
        "sram",
        8,
        32,
    )
    assert (memory.constants.name, memory.constants.read_bytes_per_cycle) == ("flash", 2)


SPELLINGS = {
    "windows": BOARD.replace("\n", "\r\n").encode("utf-8-sig"),
    "windows-1252 comment": BOARD.replace("A board", "Carte réelle").encode("cp1252"),
    "upper case": BOARD.upper(),
    "spaces": BOARD.replace("=", " = ").replace("\n", " \n  "),
    "trailing comments": BOARD.replace("400e6", "400e6 ; Hz").replace("262144", "262144 # 256 KiB"),
    "quotes": BOARD.replace("=Sram", '="Sram"').replace("=Memory_Mode.Base", "='Memory_Mode.Base'"),
    "hex": BOARD.replace("262144", "0x40000"),
}


@pytest.mark.parametrize("content", SPELLINGS.values(), ids=SPELLINGS)
def test_other_spellings_give_the_same_target(saved, content):
    plain, other = board(saved(BOARD)), board(saved(content, "other.ini"))
    assert (other.clock_hz, other.memory) == (plain.clock_hz, plain.memory)


def test_a_section_inherits_from_arms(saved):
    path = saved("[System_Config.Slow]\ninherit=System_Config.Ethos_U55_High_End_Embedded\ncore_clock=1e8")
    target = nv.target("ethos-u55-128", config=path)
    assert (target.clock_hz, target.memory) == (1e8, nv.target("ethos-u55-128").memory)
    assert "Arm/vela.ini" in target.vela_args


def test_a_standard_section_that_is_partly_redefined_keeps_its_other_keys(saved):
    target = nv.target(
        "ethos-u65-256", config=saved("[Memory_Mode.Dedicated_Sram_384KB]\narena_cache_size=4096")
    )
    assert (target.memory.spills, target.memory.default_budget) == (True, 4096)
    assert "arena_mem_area=Axi1" in target.vela_config


def test_what_is_ignored_or_defaulted_is_noted(saved):
    stray = board(saved(BOARD.replace("core_clock", "arena_cache_size=1\ncore_clock")))
    assert "'arena_cache_size' means nothing in [System_Config.Board]" in stray.notes[0]
    assert "has no const_mem_area" in board(saved(BOARD.replace("const_mem_area=Axi1", ""))).notes[0]


def test_a_later_file_adds_to_an_earlier_one(saved):
    target = board([saved(BOARD), saved("[System_Config.Board]\ncore_clock=2e8", "slow.ini")])
    assert (target.clock_hz, target.memory.constants.read_bytes_per_cycle) == (2e8, 2)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "has no .System_Config"),
        ("core_clock=1", "not a Vela configuration"),
        (BOARD.encode("utf-16"), "saved as UTF-8"),
        (BOARD + "arena_cache_size=1", "already exists"),
        (BOARD.replace("inherit=Memory_Mode.Base", "inherit=Memory_Mode.Mine"), "inherits from itself"),
        (BOARD.replace("inherit=Memory_Mode.Base", "inherit=Memory_Mode.Bass"), "Memory_Mode.Base"),
        (BOARD.replace("core_clock=400e6", ""), "has no core_clock"),
        (BOARD.replace("0.25", "0,25"), "OffChipFlash_clock_scale in .System_Config.Board. must be"),
        (BOARD.replace("262144", "big"), "arena_cache_size in .Memory_Mode.Mine."),
        (BOARD.replace("cache_mem_area=Axi0", "cache_mem_area=Axi1"), "must be in SRAM"),
        (BOARD.replace("Flash_clock_scale", "Flash_clockscale"), "Did you mean 'OffChipFlash_clock_scale'"),
        (BOARD.replace("arena_cache_size", "arena_cache_sise"), "Did you mean 'arena_cache_size'"),
        (BOARD.replace("System_Config", "System_Confg"), "Did you mean .System_Config.Board."),
        (BOARD.replace("0.25", "1e-300"), "must be from 0.0001 to 64"),
        (BOARD.replace("400e6", "400"), "core_clock .* Hz"),
        (BOARD.replace("latency=32", "latency=1e300"), "must be from 0 to 100000 cycles"),
    ],
    ids=range(16),
)
def test_refusals(saved, content, message):
    with pytest.raises(nv.NpuvizError, match=message) as refusal:
        board(saved(content))
    assert "\n" not in str(refusal.value)


def test_no_file_or_no_choice(saved, tmp_path):
    for config, message in (tmp_path / "absent.ini", "Cannot read"), (tmp_path, "Cannot read"), (3, "path"):
        with pytest.raises(nv.NpuvizError, match=message):
            board(config)
    with pytest.raises(nv.NpuvizError, match="give memory_mode: one of Base, Mine"):
        board(saved(BOARD), memory_mode=None)


def test_velas_flags(saved, capsys):
    flags = ["--accelerator-config", "ethos-u55-128", "--config", str(saved(BOARD))]
    assert (
        main(["report", "ds_cnn", *flags, "--system-config", "Board", "--memory-mode", "Mine", "--json"]) == 0
    )
    assert json.loads(capsys.readouterr().out)["budget_bytes"] == 262144


@pytest.mark.parametrize("section", STANDARD)
def test_standard_sections_match_the_file_that_vela_ships(section):
    shipped = distribution("ethos-u-vela").locate_file("ethosu/config_files/Arm/vela.ini")
    kind, name = section.split(".")
    options = {"system_config": "Ethos_U85_SYS_DRAM_Mid", "memory_mode": "Shared_Sram", kind.lower(): name}
    ours, arms = (nv.target("ethos-u85-256", config=config, **options) for config in (None, shipped))
    assert (ours.clock_hz, ours.memory) == (arms.clock_hz, arms.memory)
