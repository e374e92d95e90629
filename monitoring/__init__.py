"""What the machine concludes: assets, readings, windows, scores and episodes."""
