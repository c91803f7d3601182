"""From a program to the operations and DMAs of a U55 or U65.

addressing  an operand of a command as a feature map
operations  one command as operations
copies      the same for a command that only moves data
constants   what region 0 holds: encoded weights, tables and constant tensors
streams     all the commands of each partition, with their blocks, weights and table loads
"""

import importlib.util

from npuviz.compiler.targets import Target
from npuviz.compiler.targets.ethos_u.cost import EthosUCost


def why_no_emitter(target: Target) -> str | None:
    if not isinstance(target.cost, EthosUCost) or target.cost.accelerator.family == "u85":
        return f"npuviz builds files only for the Ethos-U55 and U65, and not for {target.npu or target.name}."
    if importlib.util.find_spec("ethosu") is None:
        return (
            "Building needs the weight codec that comes with Vela: pip install 'npuviz[vela]'. "
            "On Python 3.14, where Vela has no wheel, use Python 3.13 instead."
        )
    return None
