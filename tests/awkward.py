"""A model whose names would break a page, a figure, a terminal or a spreadsheet that took them as markup."""

from functools import cache

import npuviz as nv
from npuviz.compiler.ops import Opaque

MODEL = '<i>"m" $a_$ [/b] 模型'
INPUT = "<b>'in'&$\\bad{$"
INNER = "[red]вход $x^2$"
LAST_ON_NPU = '=1+1,"q"\n\x1b[2J'
CUSTOM = "</script><img src=x>"
OUTPUT = "]]><!--画像\u202e"


@cache
def awkward_result():
    """One cascade on the NPU, and then a custom operator."""
    b = nv.GraphBuilder(MODEL)
    x = b.conv2d(b.input((1, 32, 32, 16), name=INPUT), 64, 3, name=INNER)
    x = b.conv2d(x, 16, 3, name=LAST_ON_NPU)
    output = b.tensor(OUTPUT, (1, 4), "int8", quantisation=(1.0, 0))
    b.operator(Opaque(CUSTOM, custom=True), [x], [output])
    result = nv.compile(b.build(output), "ethos-u55-128", sram="64KiB")
    assert result.cascades
    return result


@cache
def synthetic_result():
    b = nv.GraphBuilder("draft", dtype="float32")
    model = b.build(b.conv2d(b.conv2d(b.input((1, 32, 32, 16)), 64, 3), 16, 3))
    return nv.compile(model, "ethos-u55-128", sram="64KiB", quantise="int8")
