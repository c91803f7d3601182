"""The shared single-operator cases, each compiled alone and run in checked memories."""

import pytest

from benchmarks.exactness import TARGETS, compare, single_cases
from tests.shared import shared_files


@pytest.mark.parametrize("path", shared_files("operators/*.tflite"))
def test_every_case_equals_litert(path):
    """The cases take the targets in turn. `benchmarks.exactness` runs every case on every one."""
    cases = list(single_cases(path))
    assert cases
    for number, case in enumerate(cases):
        counts, faults = compare(case, [TARGETS[number % len(TARGETS)]])
        assert not faults
        assert counts["tensors"]
