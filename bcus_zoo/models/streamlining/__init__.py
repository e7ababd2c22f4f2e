"""Predicting sooner on a CPU: a network's operations are recorded once, fused, and replayed."""
