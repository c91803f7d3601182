"""The explorer, in a notebook, in Voila and in a saved page."""

from npuviz.widgets.explorer import Explorer, explore, mimebundle
from npuviz.widgets.page import standalone_html

__all__ = ["Explorer", "explore", "mimebundle", "standalone_html"]
