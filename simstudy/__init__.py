"""Monte Carlo coverage studies. Start from `run` and `load`."""

import lazy_loader

# The public names are listed in __init__.pyi and imported on first use, so commands start quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
