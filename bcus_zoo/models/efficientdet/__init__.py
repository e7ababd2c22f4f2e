"""EfficientDet as a classifier: boxes first, then one diagnosis for the image."""
