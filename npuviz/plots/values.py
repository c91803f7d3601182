"""A quantisation report: signal to noise along the network, or one operator's values against its range."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from npuviz.analysis.quantisation import QuantisationReport, presentation
from npuviz.errors import numbered
from npuviz.plots.canvas import SMALL_POINTS, axes_for, finish
from npuviz.views import palette
from npuviz.views.explorer.values import histogram

_CROWDED_SHARE = 0.08
_HIGHEST_DB = {1: 60, 2: 110}
"""By the bytes of the widest activations. Exact operators lie above it, and are not drawn."""


def values_figure(
    report: QuantisationReport,
    ax: Axes | None = None,
    index: int | None = None,
    window: tuple[float, float] | None = None,
) -> Figure:
    """`window` is the stretch of the operators' axis that the explorer shows."""
    return _along_the_network(report, ax, window) if index is None else _histogram(report, ax, index)


def _along_the_network(
    report: QuantisationReport, ax: Axes | None, window: tuple[float, float] | None
) -> Figure:
    ax, rows = axes_for(ax), [row for row in report.operators if row.snr_db is not None]
    is_wide = any(tensor.dtype == "int16" for tensor in report.model.graph.tensors.values())
    top, indices = _HIGHEST_DB[1 + is_wide], [row.index for row in rows]
    so_far, own = (np.array([getattr(row, key) for row in rows], float) for key in ("snr_db", "own_snr_db"))
    bottom = max(min(so_far.min(initial=0), own.min(initial=0)), -20) - 2
    legend: list[Artist] = [
        *ax.plot(indices, so_far.clip(bottom, top), color=palette.NPU[0], label="With all the error so far"),
        *ax.plot(
            indices,
            own.clip(bottom),
            "o",
            color=palette.RECOMPUTED,
            markersize=3.5,
            label="Its own noise alone",
        ),
    ]
    if blamed := [(finding.index, min(max(finding.snr_db, bottom), top)) for finding in report.findings]:
        style = {"color": palette.OVER_BUDGET, "markerfacecolor": "none", "markersize": 9}
        legend += ax.plot(*zip(*blamed, strict=True), "o", label="The worst", **style)  # type: ignore[arg-type]
    _label(ax, blamed, len(report.operators) * _CROWDED_SHARE)
    ax.set(xlabel="Operator", ylabel="Signal to noise (dB); higher is better", ylim=(bottom - 3, top + 1))
    if window:
        ax.set_xlim(*window)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.grid(axis="y", alpha=0.3, linewidth=0.6)
    worst = [f"{presentation.finding_title(finding)}. {finding.why}" for finding in report.findings[:1]]
    findings = [presentation.headline(report), *worst]
    return finish(ax, "Quantisation error along the network", findings, legend, [" ".join(report.notes)])


def _label(ax: Axes, points: list[tuple[int, float]], near: float) -> None:
    """Neighbours are often blamed together, and then share a label."""
    groups: list[list[tuple[int, float]]] = []
    for point in sorted(points):
        if groups and point[0] - groups[-1][-1][0] <= near:
            groups[-1].append(point)
        else:
            groups.append([point])
    for group in groups:
        text, lowest = ", ".join(f"#{index}" for index, _ in group), min(group, key=lambda point: point[1])
        backing = {"facecolor": ax.get_facecolor(), "alpha": 0.8, "linewidth": 0, "pad": 1}
        ax.annotate(
            text, lowest, (0, -16), textcoords="offset points", ha="center", size=SMALL_POINTS, bbox=backing
        )


def _histogram(report: QuantisationReport, ax: Axes | None, index: int) -> Figure:
    row, counts = numbered("operator", index, report.operators), histogram(report.values(index))
    ax, edges = axes_for(ax), np.linspace(*counts.span, len(counts.reference) + 1)
    legend: list[Artist] = [
        ax.stairs(counts.quantised, edges, fill=True, color=palette.HALO, label="Quantised"),
        ax.stairs(counts.reference, edges, color=palette.SCALE[4], linewidth=1.2, label="Float"),
    ]
    if counts.representable:
        label = "What the tensor can hold"
        legend.append(
            ax.axvspan(*counts.representable, color=palette.NEUTRAL, alpha=0.15, zorder=0, label=label)
        )
    ax.set(xlabel="Real value", ylabel="Count, for the first sample", yscale="log", xlim=counts.span)
    figures = (
        f"{presentation.decibel_text(row.snr_db)} so far, {presentation.decibel_text(row.own_snr_db)} by "
        f"itself, {presentation.share_text(row.saturated)} saturated."
    )
    why = [finding.why for finding in report.findings if finding.index == row.index]
    return finish(
        ax, f"The values of #{row.index} {row.type}", [figures, *why], legend, [" ".join(report.notes)]
    )
