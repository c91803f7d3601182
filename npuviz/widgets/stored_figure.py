"""The output that follows an explorer in a notebook: its figure and summary, for a reader with no kernel."""

import base64
import os
from threading import Lock

import ipywidgets
from IPython.display import DisplayHandle

from npuviz.views.explorer.common import Data
from npuviz.widgets.screen import Screen

# Matplotlib's fonts are shared, and serve one thread at a time.
drawing_turn = Lock()


class StoredFigure:
    """It is drawn again when the explorer changes, so a saved notebook shows what was chosen last.

    In JupyterLab the explorer's stylesheet hides it, so that it is back once the kernel has gone.
    Other hosts get an invisible widget in the same output, which they prefer to the figure.
    """

    def __init__(self) -> None:
        self._output: DisplayHandle | None = None
        self._cover: Data = {}
        self._drawn: object = None

    def display(self, screen: Screen | None) -> None:
        if is_voila():
            return
        if self._output is None:
            self._output = DisplayHandle()
            self._cover = (
                {} if is_jupyterlab() else ipywidgets.Box(layout={"display": "none"})._repr_mimebundle_()
            )
        self._drawn = _content(screen)
        self._output.display(self._cover | figure_bundle(screen), raw=True)

    def update(self, screen: Screen) -> None:
        content = _content(screen)
        if self._output is None or content == self._drawn:
            return
        self._drawn, bundle = content, figure_bundle(screen)
        if self._drawn is content:
            self._output.update(self._cover | bundle, raw=True)


def figure_bundle(screen: Screen | None) -> Data:
    if screen is None:
        return {"text/plain": ""}
    from npuviz import plots  # Matplotlib is slow to import.

    with drawing_turn:
        image = plots.png_bytes(screen.figure())
    return {"image/png": base64.b64encode(image).decode(), "text/plain": repr(screen.shown.subject)}


def is_jupyterlab() -> bool:
    return "JPY_SESSION_NAME" in os.environ


def is_voila() -> bool:
    """It always has a kernel, so it needs no figure."""
    return os.environ.get("SERVER_SOFTWARE", "").startswith("voila")


def _content(screen: Screen | None) -> object:
    return screen and (screen.shown, screen.measurement, screen.figure_name, screen.figure_options)
