"""A PyTorch Lightning model zoo for breast-cancer ultrasound. For research, not a medical device."""

__version__ = "0.1.0"
