import pytest

import npuviz as nv
from benchmarks.support_pages import FOLDER, pages


@pytest.mark.parametrize("path", pages(), ids=lambda path: path.stem)
def test_the_page_is_current(path):
    assert path.read_text(encoding="utf-8") == pages()[path], "run python -m benchmarks.support_pages"


def test_every_page_is_generated_and_linked():
    index = FOLDER / "README.md"
    assert set(FOLDER.iterdir()) == {index, *pages()}
    assert all(f"({path.name})" in index.read_text(encoding="utf-8") for path in pages())


@pytest.mark.parametrize("name", ["ethos-u55-32", "ethos-u65-512", "ethos-u85-2048", "rv1126"])
def test_npus_that_share_a_page_have_its_rules(name):
    tables = nv.target(name).rules.markdown()
    assert any(text.endswith(tables) for text in pages().values())
