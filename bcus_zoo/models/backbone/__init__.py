"""Any timm backbone with a dense layer: the baseline."""
