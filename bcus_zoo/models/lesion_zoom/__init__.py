"""LesionZoom: find the lesion, look closer, and judge from both views."""
