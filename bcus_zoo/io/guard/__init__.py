"""Tells ultrasound scans from other pictures, by their pixels alone."""
