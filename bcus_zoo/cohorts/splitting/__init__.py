"""The steps behind `splits`: dealing groups into parts, assigning folds, and checking the result."""
