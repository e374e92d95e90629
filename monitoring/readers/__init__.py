"""Files and request bodies, as they come, to tidy frames and an account of how they were read."""

from monitoring.readers.events import parse_time, read_events
from monitoring.readers.options import ReadOptions
from monitoring.readers.reading import read_file, read_payload
from monitoring.readers.report import Report

__all__ = ["ReadOptions", "Report", "parse_time", "read_events", "read_file", "read_payload"]
