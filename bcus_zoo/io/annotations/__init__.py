"""One module for each annotation format; each gives `Annotation`s."""
