"""Recognises copies of a picture: within a cohort, and by the hashes that a saved model carries."""
