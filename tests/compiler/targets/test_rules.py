"""The rule engine, and what holds for every built-in rule set."""

import pickle
from dataclasses import replace

import pytest

import npuviz as nv
from benchmarks.fresh_cases import fresh_case
from npuviz.compiler import ops
from npuviz.compiler.targets.ruling import Level, Reason
from tests.single_operators import data, layer, model, node

NPUS = ("ethos-u55-128", "ethos-u85-256", "ethos-n78", "rk1808", "rk3566", "rk3588", "rv1106")
WINDOW = nv.Rule(
    "pool window", lambda pool: pool.op.window, nv.Between(1, 7), "Chain.", operators="MaxPool2D"
)
STRIDE = nv.Rule("stride", lambda pool: pool.op.stride, nv.OneOf(1, 2), "Slow down.", level="estimate_only")


def _pool(window, stride=1):
    return node(ops.MaxPool2D(window=(window, window), stride=(stride, stride)), data())


def test_one_declaration_gives_the_check_the_message_and_the_docs_row():
    assert WINDOW.check(_pool(7)) is None
    assert WINDOW.check(_pool(8)) == Reason(
        "pool-window", "Pool window is 8x8; allowed: 1 to 7.", "8x8", "1 to 7", "Chain."
    )
    assert "| MAX_POOL_2D | pool window | 1 to 7 | CPU | Chain. |" in nv.RuleSet(None, [WINDOW]).markdown()


@pytest.mark.parametrize(
    ("window", "stride", "level", "rules"),
    [
        (2, 2, Level.SUPPORTED, []),
        (2, 3, Level.ESTIMATE_ONLY, ["stride"]),
        (8, 1, Level.UNSUPPORTED, ["pool-window"]),
        (8, 3, Level.UNSUPPORTED, ["pool-window", "stride"]),
    ],
)
def test_every_failed_rule_is_given_and_the_worst_sets_the_level(window, stride, level, rules):
    verdict = nv.RuleSet(["max pool 2d"], [WINDOW, STRIDE]).judge(_pool(window, stride))
    assert (verdict.level, [reason.rule for reason in verdict.reasons]) == (level, rules)


def test_a_rule_is_asked_only_about_its_operators():
    assert nv.RuleSet(["RELU"], [WINDOW]).judge(node(ops.Relu(), data())).supported


def test_a_missing_type_gets_the_rule_sets_own_hint():
    (reason,) = nv.RuleSet(["ADD"], hints={"RELU": "Fuse it."}).judge(node(ops.Relu(), data())).reasons
    assert (reason.message, reason.hint) == ("RELU is not an operator that the NPU runs.", "Fuse it.")


def test_an_operator_that_contradicts_its_type_is_refused():
    broken = replace(_pool(2), op=ops.Opaque("MAX_POOL_2D"))
    assert [reason.rule for reason in nv.RuleSet(["MAX_POOL_2D"], [WINDOW]).judge(broken).reasons] == [
        "well-formed"
    ]


@pytest.mark.parametrize(
    ("allowed", "words", "inside", "outside"),
    [
        (nv.Between(1, 7), "1 to 7", [1, 7, (1, 7)], [0, 8, (7, 8)]),
        (nv.Between(None, 65536), "at most 65,536", [-1, 65536], [65537]),
        (nv.Between(0.5, None), "at least 0.5", [0.5], [0.4]),
        (nv.OneOf(range(1, 4)), "1, 2 or 3", [2, (1, 3)], [4, (1, 4)]),
        (nv.OneOf((1, 1), (2, 2)), "1x1 or 2x2", [(2, 2)], [(1, 2)]),
    ],
)
def test_allowed_values(allowed, words, inside, outside):
    assert str(allowed) == words
    assert [value for value in inside + outside if value in allowed] == inside


@pytest.mark.parametrize(
    "mistake",
    [
        lambda: nv.Between(7, 1),
        lambda: nv.Between(None, None),
        lambda: nv.Between("1", 7),
        nv.OneOf,
        lambda: replace(WINDOW, measure=7),
        lambda: replace(WINDOW, allowed="1 to 7"),
        lambda: replace(WINDOW, level="supported"),
        lambda: replace(WINDOW, operators=[3]),
        lambda: nv.RuleSet(["ADD"], ["stride"]),
        lambda: STRIDE.check(node(ops.Relu(), data())),
    ],
)
def test_a_mistake_in_a_rule_is_one_line(mistake):
    with pytest.raises(nv.NpuvizError, match=r"\A.+\Z"):
        mistake()


@pytest.mark.parametrize("name", NPUS)
def test_any_drawn_operator_is_judged_with_complete_reasons(name):
    verdicts = [nv.target(name).rules.judge(fresh_case(seed).nodes[0]) for seed in range(250)]
    assert {verdict.supported for verdict in verdicts} == {True, False}
    for verdict in verdicts:
        assert verdict.supported != bool(verdict.reasons)
        for reason in verdict.reasons:
            assert reason.actual in reason.message and reason.allowed in reason.message
            assert reason.rule and reason.hint.endswith(".")


@pytest.mark.parametrize("name", nv.target_names())
def test_rule_sets_and_results_pickle(name):
    first = layer(ops.Conv2D())
    support = nv.check(model(first, node(ops.Sqrt(), first.output)), name)
    copy = pickle.loads(pickle.dumps(support))
    assert copy.to_dict() == nv.check(copy.model, copy.target).to_dict() == support.to_dict()


def test_rewording_a_rule_keeps_its_id():
    reworded = replace(WINDOW, what="size of the window", id="pool-window")
    assert reworded.name == reworded.check(_pool(8)).rule == "pool-window"


@pytest.mark.parametrize("target", NPUS)
def test_every_built_in_rule_has_an_id(target):
    assert [rule.what for rule in nv.target(target).rules.rules if not rule.id] == []
