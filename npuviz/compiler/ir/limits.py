"""The largest inputs that npuviz takes."""

from npuviz.text.units import GIB

MAX_FILE_BYTES = 2 * GIB
MAX_OPERATORS = 20_000
MAX_RANK = 8
MAX_TENSOR_BYTES = 4 * GIB
MAX_SIMULATION_BYTES = 4 * GIB
