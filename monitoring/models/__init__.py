from monitoring.models.assets import Asset, Group, Import, KnownEvent, Maintenance, Signal
from monitoring.models.audit import AuditEntry
from monitoring.models.chunks import ReadingChunk, ScoreChunk, WindowChunk
from monitoring.models.episodes import Anchor, Episode
from monitoring.models.fleets import FleetJob, GroupSettings, Machine
from monitoring.models.jobs import Job
from monitoring.models.limits import LimitCheck
from monitoring.models.monitors import Monitor, TrainedModel
from monitoring.models.problems import Dismissal, SignalCheck, SignalProblem

__all__ = [
    "Anchor",
    "Asset",
    "AuditEntry",
    "Dismissal",
    "Episode",
    "FleetJob",
    "Group",
    "GroupSettings",
    "Import",
    "Job",
    "KnownEvent",
    "LimitCheck",
    "Machine",
    "Maintenance",
    "Monitor",
    "ReadingChunk",
    "ScoreChunk",
    "Signal",
    "SignalCheck",
    "SignalProblem",
    "TrainedModel",
    "WindowChunk",
]
