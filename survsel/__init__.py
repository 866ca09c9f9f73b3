"""Short prognostic gene lists from metaheuristic search on a penalised Cox likelihood."""

import lazy_loader

__version__ = "0.3.0"

# The public names are listed in __init__.pyi, and imported on first use so that `survsel --help` is quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
