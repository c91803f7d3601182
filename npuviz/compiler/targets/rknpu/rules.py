"""What Rockchip's NPUs run, as far as Rockchip and Paddle-Lite have published it."""

from npuviz.compiler.targets.rknpu.chips import CHIPS
from npuviz.compiler.targets.rknpu.rules_first import first_generation_rules
from npuviz.compiler.targets.rknpu.rules_second import second_generation_rules
from npuviz.compiler.targets.rules import RuleSet, built_in
from npuviz.errors import choose


@built_in
def rknpu_rules(chip: str) -> RuleSet:
    chip = choose("Rockchip NPU", chip, CHIPS)
    if CHIPS[chip].generation == 1:
        return first_generation_rules()
    return second_generation_rules(rk3588=chip == "rk3588")
