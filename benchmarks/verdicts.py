"""How often npuviz's verdicts and partitions agree with the vendors' recorded answers."""

import functools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import npuviz as nv
from benchmarks.common import SHARED, read_csv
from npuviz.results.records import Operator

ETHOS_U = ("ethos-u55-128", "ethos-u65-256", "ethos-u85-256")
ETHOS_N = "ethos-n78"
REQUIRED_AGREEMENT = 0.99


class Answer(NamedTuple):
    case: str
    vendor: str
    ours: str


class Placement(NamedTuple):
    """One model on one Ethos-U."""

    case: str
    vendor_cpu: set[int]
    our_cpu: set[int]
    vendor_partitions: int
    our_partitions: int


@functools.cache
def _model(relative: str) -> nv.Model:
    return nv.load(SHARED / relative)


@functools.cache
def _support(relative: str, target: str) -> nv.Support:
    return nv.check(_model(relative), target)


def vela_words(operator: Operator) -> str:
    """What npuviz expects Vela to do: "npu", "cpu" or "error"."""
    stops = any("stops with an error" in warning for warning in operator.warnings)
    return "error" if stops else operator.placement


def single_operator_answers(target: str) -> list[Answer]:
    answers = []
    for row in read_csv("operators/verdicts.csv"):
        operators = _support(f"operators/{row['file']}", target).operators
        operator = next(operator for operator in operators if operator.output == row["output"])
        ours = operator.level if target == ETHOS_N else vela_words(operator)
        answers.append(Answer(row["output"], row[target], ours))
    return [answer for answer in answers if answer.vendor != "no_mapping"]


def ethos_n_model_answers() -> list[Answer]:
    return [
        Answer(
            f"{row['model']}:{row['index']}",
            row["verdict"],
            _support(f"models/{row['model']}.tflite", ETHOS_N).operators[int(row["index"])].level,
        )
        for row in read_csv("reference/ethos-n78-operators.csv")
        if row["verdict"] != "no_mapping"
    ]


def vela_placements() -> list[Placement]:
    """For every model that is not already compiled."""
    rows = {(row["model"], row["accelerator"]): row for row in read_csv("reference/vela-networks.csv")}
    supports = {key: _support(f"models/{key[0]}.tflite", key[1]) for key in rows}
    return [
        Placement(
            " on ".join(key),
            set(map(int, rows[key]["cpu_operators"].split())),
            {operator.index for operator in support.operators if operator.placement == "cpu"},
            int(rows[key]["npu_partitions"]),
            sum(partition.device == "npu" for partition in support.partitions),
        )
        for key, support in supports.items()
        if not support.precompiled
    ]


def by_vendor_answer(answers: Iterable[Answer]) -> dict[str, list[Answer]]:
    groups: dict[str, list[Answer]] = {}
    for answer in sorted(answers, key=lambda answer: answer.vendor):
        groups.setdefault(answer.vendor, []).append(answer)
    return groups


def report(title: str, answers: Sequence[Answer]) -> bool:
    """Prints the agreement for each of the vendor's answers, and says whether it is enough."""
    groups = by_vendor_answer(answers)
    agreed = {vendor: sum(answer.ours == vendor for answer in group) for vendor, group in groups.items()}
    print(f"{title}: " + ", ".join(f"{key} {agreed[key]}/{len(group)}" for key, group in groups.items()))
    for answer in answers:
        if answer.ours != answer.vendor:
            print(f"  {answer.case}: the vendor says {answer.vendor}, npuviz {answer.ours}")
    return all(
        agreed[key] >= REQUIRED_AGREEMENT * len(group) for key, group in groups.items() if key != "error"
    )


def _report_placements(placements: Sequence[Placement]) -> bool:
    same = sum(each.our_cpu == each.vendor_cpu for each in placements)
    no_more = sum(each.our_partitions <= each.vendor_partitions for each in placements)
    total = len(placements)
    print(f"Models on Ethos-U: same CPU operators {same}/{total}, no more NPU partitions {no_more}/{total}")
    for each in placements:
        if each.our_cpu != each.vendor_cpu:
            print(f"  {each.case}: differs on operators {sorted(each.our_cpu ^ each.vendor_cpu)}")
        if each.our_partitions != each.vendor_partitions:
            print(f"  {each.case}: {each.our_partitions} NPU partitions, Vela {each.vendor_partitions}")
    return same == no_more == total


def main() -> int:
    if not (SHARED / "operators").is_dir():
        raise SystemExit(f"No recorded answers in {SHARED}; set NPUVIZ_SHARED to their folder.")
    met = [
        report(f"Single operators on {name}", single_operator_answers(name)) for name in (*ETHOS_U, ETHOS_N)
    ]
    met += [report(f"Models on {ETHOS_N}", ethos_n_model_answers()), _report_placements(vela_placements())]
    return 0 if all(met) else 1


if __name__ == "__main__":
    raise SystemExit(main())
