"""Recipes, training and cross-validation: functions over the other parts."""
