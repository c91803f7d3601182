"""Targets without an NPU. Compiling for one forces the whole graph onto it."""

from collections.abc import Callable
from dataclasses import replace

from npuviz.compiler.ir import Node
from npuviz.compiler.ops import Conv2D
from npuviz.compiler.targets.accuracy import RECORDED, UNCHECKED
from npuviz.compiler.targets.cpu.hosts import PROCESSORS
from npuviz.compiler.targets.lowering.common import keep
from npuviz.compiler.targets.memory import Memory, MemorySystem
from npuviz.compiler.targets.options import number
from npuviz.compiler.targets.roofline import Roofline
from npuviz.compiler.targets.rules import RuleSet
from npuviz.compiler.targets.runtime import TFLITE_MICRO, VENDOR_RUNTIME
from npuviz.compiler.targets.target import Target, interpreter_runs

_SRAM, _FLASH, _DRAM = Memory("sram", 8, 8), Memory("flash", 1, 1), Memory("dram", 4, 4)


def _library_runs(node: Node) -> bool:
    """Compute Library's graph has no groups in NHWC, and Winograd only for plain float convolutions."""
    op = node.op
    if not isinstance(op, Conv2D):
        return getattr(op, "method", "auto") != "winograd"
    suits_winograd = node.output.is_float and op.stride == op.dilation == (1, 1)
    return op.groups(node) == 1 and (op.method != "winograd" or suits_winograd)


def make_target(name: str, /, *, clock_mhz: object = None) -> Target:
    processor = PROCESSORS[name]
    if clock_mhz is not None:
        processor = replace(processor, clock_hz=number("clock_mhz", clock_mhz) * 1e6)
    microcontroller = processor.is_microcontroller
    is_primitive: Callable[[Node], bool] = interpreter_runs if microcontroller else _library_runs
    return Target(
        name=name,
        description=processor.description,
        rules=RuleSet.accepting_all(),
        lower=keep,
        memory=MemorySystem(_SRAM, _SRAM, _FLASH) if microcontroller else MemorySystem(_SRAM, _DRAM, _DRAM),
        cost=Roofline(round(processor.integer_macs_per_cycle), processor.elements_per_cycle),
        clock_hz=processor.clock_hz,
        host=processor,
        has_npu=False,
        runtime=TFLITE_MICRO if microcontroller else VENDOR_RUNTIME,
        is_primitive=is_primitive,
        shares_storage=not microcontroller,
        parameters={"clock_mhz": processor.clock_hz / 1e6},
        toolchain="TFLite Micro" if microcontroller else "Arm Compute Library",
        accuracy=RECORDED[name].label if name in RECORDED else UNCHECKED,
    )
