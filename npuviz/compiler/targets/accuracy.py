"""How far each family's estimates were from a reference, as `benchmarks/cycles.py` measured it."""

from typing import NamedTuple


class Accuracy(NamedTuple):
    reference: str
    cases: str
    median_error: float

    @property
    def label(self) -> str:
        return f"median error {self.median_error:.0%} against {self.reference} on {self.cases}"


UNCHECKED = "checked against nothing"
RECORDED = {
    "u55": Accuracy("Vela 5.2.0", "21 models", 0.05),
    "u65": Accuracy("Vela 5.2.0", "21 models", 0.14),
    "u85": Accuracy("Vela 5.2.0", "21 models", 0.10),
    "ethos-n78": Accuracy("Arm's support library", "6 models", 0.10),
    "neon": Accuracy("an RK1808's CPU", "2 models", 0.1),
}
