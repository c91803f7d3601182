"""What Rockchip's NPUs run."""

from npuviz.compiler.targets.rknpu.chips import CHIPS
from npuviz.compiler.targets.rknpu.rules_first import first_generation_rules
from npuviz.compiler.targets.rknpu.rules_second import SecondGenerationRules
from npuviz.compiler.targets.rules import RuleSet, built_in
from npuviz.errors import choose


@built_in
def rknpu_rules(chip: str) -> RuleSet:
    abilities = CHIPS[choose("Rockchip NPU", chip, CHIPS)].abilities
    return SecondGenerationRules(abilities) if abilities else first_generation_rules()
