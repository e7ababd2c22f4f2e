"""Superpixels, a region grown from one point, its features and an SVM. Nothing here needs torch."""
