"""RPF-ELD: regional prior fusion with early and late distillation."""
