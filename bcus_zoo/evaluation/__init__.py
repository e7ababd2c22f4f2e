"""Predictions, and the statistics computed from them."""
