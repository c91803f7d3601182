"""A quantisation report as paragraphs and grids."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from npuviz.analysis.quantisation.diagnosis import HEALTHY_DB, Finding
from npuviz.analysis.quantisation.tally import EXACT_DB
from npuviz.text.labels import counted, short_name
from npuviz.text.tables import Grid

if TYPE_CHECKING:
    from npuviz.analysis.quantisation.records import OperatorNoise, QuantisationReport

_MOST_OUTPUTS = 4


def page(report: "QuantisationReport") -> Iterator[str | Grid]:
    yield headline(report) + _worst(report)
    if report.findings:
        yield operator_grid(report, [report.operators[finding.index] for finding in report.findings])
    for finding in report.findings:
        yield f"{finding_title(finding)}. {finding.why} {finding.remedy}".strip()
        if finding.code:
            yield Grid([f"    {finding.code}"], [])  # Not wrapped, so that it can be pasted.
    yield from report.notes


def headline(report: "QuantisationReport") -> str:
    subject = f"{report.model.name} against float, on {counted(report.samples, 'sample')}"
    worst = sorted(report.outputs, key=lambda row: row.snr_db or 0)[:_MOST_OUTPUTS]
    if len(report.outputs) < 2:
        return f"{subject}: {decibel_text(worst[0].snr_db)} at its output." if worst else f"{subject}."
    figures = ", ".join(f"{decibel_text(row.snr_db)} at {short_name(row.output)}" for row in worst)
    return f"{subject}: {figures}{', and more at its other outputs' * (len(report.outputs) > len(worst))}."


def _worst(report: "QuantisationReport") -> str:
    """An output's figure can be good while its small values, such as a detector's scores, are lost."""
    if not report.findings or (worst := report.findings[0]).snr_db >= HEALTHY_DB:
        return ""
    return f" The worst operator is {finding_title(worst)}."


def finding_title(finding: Finding) -> str:
    crowded = " for the values that are crowded out" * (finding.cause in ("concatenation", "outlier"))
    return f"#{finding.index} {finding.type}, {decibel_text(finding.snr_db)}{crowded}"


def operator_grid(report: "QuantisationReport", rows: "list[OperatorNoise]") -> Grid:
    columns = {
        "operator": [f"#{row.index} {row.type}" for row in rows],
        "SNR so far": [decibel_text(row.snr_db) for row in rows],
        "own SNR": [decibel_text(row.own_snr_db) for row in rows],
        "saturated": [share_text(row.saturated) for row in rows],
    }
    if report.reference:
        columns["weights' SNR"] = [decibel_text(row.weight_snr_db) for row in rows]
    return Grid(list(columns), list(zip(*columns.values(), strict=True)), range(1, len(columns)))


def decibel_text(decibels: float | None) -> str:
    if decibels is None:
        return "-"
    if abs(decibels) >= EXACT_DB:
        return "exact" if decibels > 0 else "no signal"
    return f"{decibels:z.1f} dB"


def share_text(share: float | None) -> str:
    return "-" if share is None else "<0.01%" if 0 < share < 1e-4 else f"{share:.2%}" if share else "0%"
