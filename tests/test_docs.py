"""The manual's code runs, its links lead somewhere, and it names the whole public interface."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import npuviz as nv
from npuviz import cli

ROOT = Path(__file__).resolve().parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text_of(page), re.MULTILINE | re.DOTALL)


def name_of(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=name_of)
def test_python_blocks_run(page, tmp_path):
    # In a process of its own, since a page may register a target.
    (tmp_path / "page.py").write_text("\n".join(blocks(page, "python")), encoding="utf-8")
    finished = subprocess.run([sys.executable, "page.py"], cwd=tmp_path, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr


def test_commands_parse():
    lines = [
        line
        for page in PAGES
        for block in blocks(page, "sh")
        for line in block.replace("\\\n", "").splitlines()
    ]
    commands = [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("npuviz ")]
    assert len(commands) > 5
    for command in commands:
        assert cli._parser().parse_args(command).run


def test_links_lead_somewhere():
    links = [
        (page, link) for page in PAGES for link in re.findall(r"\]\((?!https?:|#)([^)#]+)", text_of(page))
    ]
    assert (
        links and [(name_of(page), link) for page, link in links if not (page.parent / link).exists()] == []
    )


def test_the_reference_names_everything_public():
    reference = text_of("docs/python.md")
    assert [name for name in nv.__all__ if not re.search(rf"\b{name}\b", reference)] == []
    assert all(getattr(nv, name) for name in nv.__all__)


def test_the_report_format_names_every_key():
    report, page = nv.compile("ds_cnn", "ethos-u55-128", "12K", cpu=0).to_dict(), text_of("docs/report.md")
    rows = [value[0] for value in report.values() if isinstance(value, list) and value]
    keys = {key for row in (report, report["peak"], *rows) if isinstance(row, dict) for key in row}
    assert {key for key in keys if not re.search(rf"`{key}(\[\])?`", page)} == set()


@pytest.mark.parametrize(
    "name",
    [
        "Model",
        "Support",
        "Result",
        "Run",
        "Verdict",
        "Together",
        "Advice",
        "AdviceList",
        "Comparison",
        "Sweep",
        "QuantisationReport",
        "Measurement",
        "Fit",
    ],
)
def test_the_manual_names_every_public_attribute(name):
    manual = "".join(
        (ROOT / "docs" / page).read_text() for page in ("python.md", "advice.md", "values.md", "measuring.md")
    )
    quoted = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", manual))))
    kind = getattr(nv, name)
    assert {each for each in {*vars(kind), *kind.__annotations__} if not each.startswith("_")} <= quoted
