"""How well, and how fast, each detector finds known events: `python -m benchmarks.detection --help`."""
