from datetime import timedelta
from typing import Any

from django.db import models
from django.utils import timezone

from monitoring.engine.episodes import DetectedEpisode, Ending, EpisodeKind, severity_band
from monitoring.engine.times import micros
from monitoring.models.assets import Asset
from monitoring.models.base import Period
from monitoring.models.monitors import Monitor

LASTING = (Ending.ONGOING, Ending.PERSISTED, Ending.OVERTAKEN, Ending.SUPERSEDED)
BRIEF = timedelta(days=7)


class Lengthy(models.BooleanField):
    """Whether a period is longer than BRIEF. It is worked out whenever the row is saved."""

    def pre_save(self, model_instance: Any, add: bool) -> bool:
        return bool(model_instance.end - model_instance.start > BRIEF)


class OnTrack(Period):
    """Episodes on one track never overlap, and a label covers its own track only."""

    kind = models.CharField(max_length=10, default=EpisodeKind.ANOMALY.value)
    source = models.CharField(max_length=320, blank=True)  # the system, or the limit, that raised it
    lengthy = Lengthy(default=True, editable=False)  # so that a search for overlaps knows where it may stop

    class Meta:
        abstract = True

    @property
    def track(self) -> tuple[str, str]:
        return self.kind, self.source


class Episode(OnTrack):
    """Derived from scores and rules, or posted. It is never deleted: one that no longer arises is withdrawn."""

    class Muted(models.TextChoices):
        MAINTENANCE = "maintenance", "during maintenance"
        BELOW_CUT = "below_cut", "below the severity cut"

    asset = models.ForeignKey(Asset, models.PROTECT, related_name="episodes", db_index=False)
    # None if a limit or another system raised it.
    monitor = models.ForeignKey(Monitor, models.PROTECT, null=True, related_name="episodes")
    raised_at = models.DateTimeField()
    peak_intensity = models.FloatField()
    severity = models.FloatField()
    ending = models.CharField(max_length=10, choices=[(ending.value, ending.replace("_", " ")) for ending in Ending])
    tail = models.BigIntegerField(default=0)  # see DetectedEpisode
    deviations = models.JSONField(default=list)  # engine.evidence.Deviation as dictionaries, largest first
    profile = models.JSONField(default=list)  # engine.profile.Departure as lists, largest first
    sparkline = models.JSONField(default=list)  # the intensity's highs in equal steps, with some context; None in a gap
    bookmark = models.JSONField(null=True)  # an engine.bookmarks.Bookmark, if it was long while it went on
    outside_id = models.CharField(max_length=200, blank=True)  # the other system's own
    signals = models.JSONField(default=list)  # those that the other system named
    note = models.TextField(blank=True)  # what the other system said
    muted = models.CharField(max_length=12, blank=True, choices=Muted)  # why it needs no review
    withdrawn = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [
            models.Index(fields=["asset", "end", "start"], name="episodes_since"),
            models.Index(fields=["asset", "end"], condition=models.Q(lengthy=True), name="lengthy_episodes"),
            models.Index(fields=["asset", "kind", "ending"], name="open_episodes"),
            models.Index(fields=["asset", "source", "outside_id"], condition=~models.Q(source=""), name="outside_ids"),
        ]

    def __str__(self) -> str:
        return f"episode {self.pk}"

    def get_absolute_url(self) -> str:
        return f"/episodes/{self.pk}/"

    @property
    def top_signals(self) -> list[str]:
        return [deviation["signal"] for deviation in self.deviations] or self.signals

    @property
    def lasts(self) -> bool:
        """Whether the machine had not come back by its end."""
        return self.monitor_id is not None and self.ending in LASTING

    @property
    def band(self) -> str:
        return severity_band(self.severity)

    @property
    def signal_state(self) -> Ending:
        """The ending as of now: nothing is known to go on once its feed is silent."""
        return Ending.DATA_LOST if self.ending == Ending.ONGOING and self.asset.silent else Ending(self.ending)

    @property
    def detected(self) -> DetectedEpisode:
        start, end = self.span
        figures = self.peak_intensity, self.severity
        return DetectedEpisode(
            start, micros(self.raised_at), end, *figures, Ending(self.ending), EpisodeKind(self.kind), self.tail
        )


class Anchor(models.Model):
    """A moment that an episode's id stands for, whatever the rules; see `monitoring.identity`."""

    asset = models.ForeignKey(Asset, models.CASCADE, related_name="+", db_index=False)
    episode = models.ForeignKey(Episode, models.CASCADE, related_name="anchors")
    at = models.BigIntegerField()

    class Meta:
        indexes = [models.Index(fields=["asset", "at"], name="anchors_since")]
