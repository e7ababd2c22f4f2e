"""Making a training image look as if another scanner, or another operator, had taken it."""
