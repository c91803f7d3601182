"""The tutorials as saved files. `pytest --nbval notebooks` runs them."""

import ast
import re
from pathlib import Path

import nbformat
import pytest

import npuviz as nv

NOTEBOOKS = sorted((Path(__file__).resolve().parents[1] / "notebooks").glob("*.ipynb"))


@pytest.fixture(params=NOTEBOOKS, ids=lambda path: path.stem)
def path(request):
    return request.param


def cells(path, kind):
    return [cell for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == kind]


def test_they_are_numbered_in_order():
    assert [path.name[0] for path in NOTEBOOKS] == list("12345678")


def test_it_was_run_from_the_top_and_has_a_picture_and_no_warning(path):
    code = cells(path, "code")
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    outputs = [output for cell in code for output in cell.outputs]
    assert any("image/png" in output.get("data", ()) for output in outputs)
    assert not any(output.get("name") == "stderr" for output in outputs)


def test_it_is_small_and_holds_no_widget_path_or_excuse_from_comparison(path):
    text = re.sub(r'"image/png": ".*"', "", path.read_text("utf-8"))
    assert path.stat().st_size < 200_000
    assert not re.search(r"jupyter\.widget|site-packages|/(home|tmp|Users)/|(?i:nbval)", text)


def test_it_uses_only_the_public_interface(path):
    tree = ast.parse("\n".join(cell.source for cell in cells(path, "code")))
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom) and "npuviz" in ast.unparse(node):
            assert ast.unparse(node) == "import npuviz as nv"
        if isinstance(node, ast.Attribute):
            assert not node.attr.startswith("_")
            assert ast.unparse(node.value) != "nv" or node.attr in nv.__all__


def test_its_prose_names_only_what_exists(path):
    prose = "\n".join(cell.source for cell in cells(path, "markdown"))
    assert set(re.findall(r"\bnv\.(\w+)", prose)) <= set(nv.__all__)
    assert all((path.parent / link).is_file() for link in re.findall(r"\]\((.*?)\)", prose))
