"""A good schedule, broken in one way at a time."""

from dataclasses import replace

import numpy as np
import pytest

import npuviz as nv


@pytest.fixture
def result():
    b = nv.GraphBuilder()
    x = b.conv2d(b.conv2d(b.input((1, 16, 16, 2)), 32, 3, name="first"), 32, 3, name="second")
    compiled = nv.compile(b.build(b.conv2d(x, 2, 3)), "ethos-u55-128", optimise="size")
    return compiled.with_stripes(0, (1, 1, 16, 2))


def with_commands(result, commands=None, **changes):
    broken = replace(result, execution=replace(result.execution))
    vars(broken.execution)["commands"] = replace(
        result.commands, commands=tuple(commands or result.commands), **changes
    )
    return broken


def with_site(result, name, change):
    def changed(operands):
        return tuple(o._replace(site=change(o.site)) if o.tensor.name == name else o for o in operands)

    commands = [c._replace(reads=changed(c.reads), writes=changed(c.writes)) for c in result.commands]
    return with_commands(result, commands)


def site_of(result, name):
    return next(o.site for command in result.commands for o in command.writes if o.tensor.name == name)


def shrink_a_ring(result):
    return with_site(result, "first", lambda site: site._replace(shape=(1, 2, *site.shape[2:])))


def overlap_two_rings(result):
    return with_site(result, "second", lambda site: site._replace(address=site_of(result, "first").address))


def swap_commands(result):
    commands = list(result.commands)
    reader = next(i for i, c in enumerate(commands) if c.writes[0].tensor.name == "second")
    commands[reader - 1 : reader + 1] = commands[reader], commands[reader - 1]
    return with_commands(result, commands)


BREAKAGES = [
    (shrink_a_ring, r"CONV_2D #1.* reads 'first'.*out of bounds"),
    (overlap_two_rings, r"CONV_2D #1.* reads 'first'.*hold 'second'"),
    (swap_commands, r"CONV_2D #1.* reads 'first'.*never written"),
]


@pytest.mark.parametrize(("breakage", "message"), BREAKAGES)
def test_a_broken_schedule_is_caught_and_named(result, breakage, message):
    result.simulate(check=True)
    with pytest.raises(nv.NpuvizError, match=rf"[Cc]ommand \d+.*{message}"):
        breakage(result).simulate(check=True)


def test_one_word_less_of_sram_is_out_of_bounds(result):
    smaller = {**result.commands.memory_bytes, "sram": result.sram_bytes - 16}
    with pytest.raises(nv.NpuvizError, match="out of bounds"):
        with_commands(result, memory_bytes=smaller).simulate(check=True)


@pytest.mark.parametrize("breakage", [overlap_two_rings, swap_commands])
def test_without_checking_a_broken_schedule_gives_wrong_values(result, breakage):
    assert not np.array_equal(breakage(result).simulate().outputs[0], result.simulate().outputs[0])


def test_rolling_buffers_wrap_and_the_listing_shows_it(result):
    assert site_of(result, "first").shape[1] == 3
    lines = str(result.commands).splitlines()
    assert len(lines) == len(result.commands)
    assert sum("'first'[0:1,15:16,0:16,0:32] @sram:0x" in line and "ring 3" in line for line in lines) == 1
