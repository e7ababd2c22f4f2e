"""A PyTorch Lightning model zoo for breast-cancer ultrasound. For research, not a medical device."""

import lazy_loader

__version__ = "0.1.0"

# The public names are listed in __init__.pyi, where type checkers see them too. Each loads on first use, so
# that this import costs nothing and reading data needs no torch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
