import numpy as np

import npuviz as nv


def test_the_figures_draw_the_reports_own_numbers():
    b = nv.GraphBuilder("$x^$")
    x = b.conv2d(b.input((1, 8, 8, 3)), 8, 3, quantisation=(0.5, 0))
    errors = nv.quantisation_error(b.build(b.conv2d(x, 4)))
    [along], [values] = errors.plot().axes, errors.plot(0).axes
    np.testing.assert_allclose(along.lines[0].get_ydata(), [row.snr_db for row in errors.operators])
    assert "#0" in [text.get_text() for text in along.texts]
    assert values.patches[0].get_data().values.sum() == 8 * 8 * 8
    assert along.figure._repr_png_() and values.figure._repr_png_()
