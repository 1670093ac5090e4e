"""Measuring a model against labels. Needs no torch."""
