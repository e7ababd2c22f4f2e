"""B-mode and shear-wave elastography together."""
