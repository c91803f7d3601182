import numpy as np
import pytest
from ethosu.vela.architecture_allocator import try_block_config
from ethosu.vela.architecture_features import Accelerator, Block, create_default_arch
from ethosu.vela.ethos_u55_regs.ethos_u55_regs import resampling_mode
from ethosu.vela.operation import Kernel, NpuBlockType

from npuviz.compiler.targets.ethos_u.accelerators import ACCELERATORS
from npuviz.compiler.targets.ethos_u.operation import Arithmetic, OperationKind as Kind, Window
from npuviz.compiler.targets.ethos_u.shram import ShramRule

BLOCK_TYPES = {
    Kind.CONVOLUTION: NpuBlockType.ConvolutionMxN,
    Kind.DEPTHWISE: NpuBlockType.ConvolutionDepthWise,
    Kind.MAX_POOL: NpuBlockType.Pooling,
    Kind.DEPTH_SUM: NpuBlockType.ReduceSum,
    Kind.ADD: NpuBlockType.ElementWise,
}
UPSCALES = {
    None: resampling_mode.NONE,
    "nearest": resampling_mode.NEAREST,
    "zeros": resampling_mode.TRANSPOSE,
}


def drawn_rule(accelerator, pick):
    kind = pick(*BLOCK_TYPES)
    pairs = ((pick(*sizes), pick(*sizes)) for sizes in ((1, 1, 3, 11), (1, 1, 2, 3), (1, 2)))
    window = Window() if kind is Kind.ADD else Window(*pairs, upscale=pick(None, *UPSCALES))
    bits = pick(8, 16, 32) if kind in (Kind.ADD, Kind.DEPTH_SUM) else pick(8, 16)
    scalar = pick(None, 1) if kind is Kind.ADD and bits < 32 else None
    arithmetic = Arithmetic(kind, window, scalar=scalar, table=pick(None, 0))
    part_kernel = kind is Kind.CONVOLUTION and pick(False, True)
    return ShramRule(accelerator, arithmetic, (pick(1, 40), 40, 200), pick(3, 20, 64), bits, part_kernel)


def velas_layout(architecture, rule, block):
    arithmetic, window = rule.arithmetic, rule.arithmetic.window
    height, width, depth = rule.output_shape
    config = try_block_config(
        Block(block[1], block[0], block[2]),
        architecture,
        BLOCK_TYPES[arithmetic.kind],
        Block(width, height, depth),
        Block(width, height, rule.input_depth),
        None,
        arithmetic.scalar is not None,
        rule.input_bits,
        rule.part_kernel,
        Kernel(*window.size[::-1], *window.stride[::-1], *window.dilation[::-1]),
        0 if arithmetic.table is None else 2,
        True,
        UPSCALES[window.upscale],
    )
    second = arithmetic.kind is Kind.ADD and arithmetic.scalar is None
    return config and (
        config.layout.ib_end,
        config.layout.ab_start,
        config.layout.ib_start2 if second else None,
    )


@pytest.mark.parametrize("name", [name for name in ACCELERATORS if "u85" not in name])
def test_the_rule_is_velas(name):
    architecture, numbers, allowed = create_default_arch(Accelerator(name)), np.random.default_rng(0), []
    for _ in range(100):
        rule = drawn_rule(ACCELERATORS[name], lambda *choices: choices[numbers.integers(len(choices))])
        blocks = np.array(
            [numbers.choice(sizes, 12) for sizes in ([1, 2, 4, 10, 34], [1, 2, 6, 16], [16, 48, 144])]
        )
        expected = [velas_layout(architecture, rule, block) for block in blocks.T.tolist()]
        assert [rule.layout(block) for block in blocks.T.tolist()] == expected, rule
        assert rule.allows(*blocks).tolist() == [layout is not None for layout in expected]
        allowed += [layout is not None for layout in expected]
    assert 0.1 < np.mean(allowed) < 0.9
