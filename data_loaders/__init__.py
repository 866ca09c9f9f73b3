"""Named data sets and users' files, each as a `Dataset`."""

import lazy_loader

# The public names are listed in __init__.pyi. They need pandas, which `survsel --help` must not import.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
