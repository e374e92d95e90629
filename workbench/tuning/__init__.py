"""Tuning a monitor: thresholds, evaluation, models and maintenance."""
