"""Explore how a neural network runs on an edge NPU.

`__init__.pyi` lists the public interface; every module below this one is internal. Each name is
imported when first used, so that the command line does not pay for widgets.
"""

import lazy_loader

__version__ = "0.2.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
