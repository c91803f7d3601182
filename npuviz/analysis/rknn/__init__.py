"""Rockchip's RKNN-Toolkit2, run or read from a saved log, to set its figures beside npuviz's."""

from npuviz.analysis.rknn.runner import rknn_applies, rknn_available, with_rknn

__all__ = ["rknn_applies", "rknn_available", "with_rknn"]
