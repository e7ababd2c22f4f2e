"""The simulator behind the phantom."""
