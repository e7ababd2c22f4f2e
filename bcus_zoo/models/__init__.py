"""The base classes, saving and loading, and one folder a method."""
