"""Edits. Each gives a new model, whose notes say what the application must now do."""

from npuviz.analysis.edits.channels import narrow_channels
from npuviz.analysis.edits.conversions import strip_io
from npuviz.analysis.edits.cutting import cut
from npuviz.analysis.edits.resolution import resize_input
from npuviz.analysis.edits.shape_folding import fold_shapes
from npuviz.analysis.edits.transposes import drop_transposes

__all__ = ["cut", "drop_transposes", "fold_shapes", "narrow_channels", "resize_input", "strip_io"]
