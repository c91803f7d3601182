"""How far estimates were from a reference. docs/accuracy.md has the commands that measure these figures."""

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
    "u55": Accuracy("Vela 5.2.0", "21 models", 0.043),  # The larger of two NPUs' errors.
    "u65": Accuracy("Vela 5.2.0", "21 models", 0.169),
    "u85": Accuracy("Vela 5.2.0", "21 models", 0.075),
    "ethos-n78": Accuracy("Arm's support library", "6 models", 0.1),
    "neon": Accuracy("an RK1808's CPU", "2 models", 0.377),
    # Where a board's constants were fitted, each model was predicted by a fit to the others.
    "imx93": Accuracy("published times", "14 models", 0.07),
    "psoc-edge-e84": Accuracy("published times", "11 models", 0.104),
    "m55m1": Accuracy("published times", "8 models", 0.078),
    "ek-ra8p1": Accuracy("published times", "4 models", 0.135),
    "corstone-300": Accuracy("Arm's simulator", "7 models", 0.083),
    "alif-e7-he": Accuracy("a published cycle count", "only 1 model", 0.006),
}
UNMEASURED_BOARD = Accuracy("Vela 5.2.0", "5 models; not checked against this board", 0.049)
