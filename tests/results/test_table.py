import pytest

import npuviz as nv


@pytest.fixture(scope="module")
def result():
    return nv.compile(nv.example("mobilenet_v2", size=64), "ethos-u55-128", optimise="size")


@pytest.mark.parametrize("name", ["operators", "partitions", "cascades", "steps", "buffers", "frontier"])
def test_a_table_fits_a_screen_and_names_every_column(result, name):
    table = getattr(result, name)
    assert max(map(len, repr(table).split("\n"))) <= 120
    assert all(column in repr(table) and column in table._repr_html_() for column in table.to_dicts()[0])


def test_a_table_says_how_many_rows_it_leaves_out(result):
    assert f"{len(result.operators) - 30} more rows" in repr(result.operators)
    assert "more rows" not in repr(result.operators[:5])
    assert repr(result.operators[:0]) == "(no rows)"
