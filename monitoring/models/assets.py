"""The facts: assets, their signals, and what people and feeds have told us about them."""

import re
from datetime import timedelta
from typing import TYPE_CHECKING

from django.db import models
from django.utils import timezone

from monitoring.declarations import SETTINGS, Declaration
from monitoring.engine.errors import Refusal
from monitoring.engine.planning import DEFAULT_WINDOW
from monitoring.engine.settings import Settings
from monitoring.engine.specs import SignalKind, SignalSpec
from monitoring.engine.times import BEGINNING, END, MINUTE, micros
from monitoring.models.base import Leased, Period, author_field, from_json

if TYPE_CHECKING:
    from monitoring.models.monitors import Monitor


class Group(models.Model):
    name = models.CharField(max_length=100, unique=True)
    severity_cut = models.FloatField(default=0)  # milder episodes of its assets stay out of the queue
    cut_at = models.DateTimeField(null=True)  # when that was set

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class Asset(Leased):
    """Workers and feeds write to this row all the time, so always save it with `update_fields`."""

    class Criticality(models.TextChoices):
        LOW = "low"
        NORMAL = "normal"
        HIGH = "high"

    slug = models.SlugField(max_length=100, unique=True, allow_unicode=True)
    name = models.CharField(max_length=100)
    group = models.ForeignKey(Group, models.SET_NULL, null=True, blank=True, related_name="assets")
    criticality = models.CharField(max_length=10, choices=Criticality, default=Criticality.NORMAL)
    simulated = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)
    retired_at = models.DateTimeField(null=True, blank=True)

    read_options = models.JSONField(default=dict)  # ReadOptions for its feed
    file_options = models.JSONField(null=True)  # ReadOptions of its latest file, which the next one starts from
    origins = models.JSONField(default=dict)  # the one device or topic from which its feed sends each signal
    feed_name = models.CharField(max_length=100, blank=True, db_index=True)  # what its feed calls it, folded
    grace = models.DurationField(default=timedelta)  # how long a window waits for slower signals
    silence = models.DurationField(null=True, blank=True)  # see `silence_limit`
    first_settings = models.JSONField(default=dict)  # Settings for its first training
    awaits_person = models.BooleanField(default=False)  # to start that training; otherwise it starts once it can
    monitor: "models.ForeignKey[Monitor | None]" = models.ForeignKey(
        "Monitor", models.SET_NULL, null=True, related_name="+"
    )

    has_limits = models.BooleanField(default=False)  # or has had since the worker last looked; see `monitoring.limits`

    readings = models.BigIntegerField(default=0)  # distinct timestamps
    first_reading_at = models.DateTimeField(null=True)  # neither this nor the last is a stray; see `engine.strays`
    last_reading_at = models.DateTimeField(null=True)
    pruned_until = models.DateTimeField(null=True)  # see `monitoring.storage.retention`
    fed_at = models.DateTimeField(null=True)  # when the last live batch arrived; None if never fed live
    intensity = models.FloatField(null=True)  # of the last scored window

    # Every change takes the next sequence number, and the worker moves the watermark up to it.
    sequence = models.BigIntegerField(default=0)
    watermark = models.BigIntegerField(default=0)
    rules_sequence = models.BigIntegerField(default=0)  # the last change that bears on all episodes
    revise_from = models.BigIntegerField(default=END)  # from when new versions give other episodes than those stored
    behind_since = models.DateTimeField(null=True)
    quiet_at = models.DateTimeField(null=True)  # when to look again if the feed sends nothing more

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @property
    def settings(self) -> Settings:
        """The live version's, or those for the first training."""
        return self.monitor.settings if self.monitor else from_json(Settings, self.first_settings)

    @property
    def pruned_time(self) -> int:
        """`pruned_until` as the engine counts time; BEGINNING if nothing is pruned."""
        return micros(self.pruned_until) if self.pruned_until else BEGINNING

    @property
    def silence_limit(self) -> timedelta:
        """A live feed that sends nothing for this long has gone quiet."""
        width = self.monitor.model.layout_json["width"] if self.monitor else DEFAULT_WINDOW
        return self.silence or timedelta(microseconds=max(3 * width, min(15 * width, 15 * MINUTE), 2 * MINUTE))

    @property
    def group_cut(self) -> float:
        return self.group.severity_cut if self.group else 0.0

    @property
    def silent(self) -> bool:
        return self.fed_at is not None and timezone.now() - self.fed_at >= self.silence_limit

    def require_readings(self, since: int, fix: str) -> None:
        if self.pruned_until and since <= micros(self.pruned_until):
            date = f"{self.pruned_until:%Y-%m-%d %H:%M} UTC"
            raise Refusal(f"The readings of {self} up to {date} are past the retention period. {fix}")

    @property
    def caught_up(self) -> bool:
        return self.watermark >= self.sequence and not self.jobs.pending().exists()


class Signal(models.Model):
    """What an admin has declared about a signal. Change it through `monitoring.signals`."""

    asset = models.ForeignKey(Asset, models.CASCADE, related_name="signals")
    name = models.CharField(max_length=300)
    display_name = models.CharField(max_length=100, blank=True)
    unit = models.CharField(max_length=30, blank=True)
    kind = models.CharField(max_length=10, blank=True, choices=[(kind.value, kind.value) for kind in SignalKind])
    low = models.FloatField(null=True, blank=True)  # from here to `high`, a reading is valid; beyond, the sensor failed
    high = models.FloatField(null=True, blank=True)
    low_limit = models.FloatField(null=True, blank=True)  # from here to `high_limit`, the machine is safe
    high_limit = models.FloatField(null=True, blank=True)
    formula = models.CharField(max_length=500, blank=True)
    fault_codes = models.JSONField(default=list, blank=True)
    hold = models.DurationField(null=True, blank=True)
    cadence = models.DurationField(null=True, blank=True)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["asset", "name"], name="one_signal_a_name")]

    def __str__(self) -> str:
        """Words read better apart (Oil_temperature); a tag is known by its exact spelling (P_J14)."""
        name = self.name.rpartition("\\")[2]  # without a historian's path
        return self.display_name or (name.replace("_", " ") if re.search("[a-z]{4}", name) else name)

    @property
    def declaration(self) -> Declaration:
        return Declaration(self.name, **{name: getattr(self, name) for name in SETTINGS})

    @property
    def spec(self) -> SignalSpec:
        return self.declaration.spec


class Import(models.Model):
    """One file, or one batch from a feed. Its readings count only once it has a sequence number."""

    asset = models.ForeignKey(Asset, models.CASCADE, related_name="imports", db_index=False)
    name = models.CharField(max_length=255, blank=True)
    live = models.BooleanField(default=False)
    digest = models.CharField(max_length=32)
    sequence = models.BigIntegerField(null=True)
    first = models.BigIntegerField(null=True)  # from here to `last` it changes the readings; None if it only repeats
    last = models.BigIntegerField(null=True)
    report = models.JSONField(default=dict)  # a Report, for files
    options = models.JSONField(null=True)  # ReadOptions, for files
    shift = models.BigIntegerField(default=0)  # how far its readings have been moved since
    author = author_field()
    created_at = models.DateTimeField(default=timezone.now)
    withdrawn_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["asset", "sequence"], name="imports_since_watermark"),
            models.Index(fields=["asset", "digest"], name="import_seen_before"),
            models.Index(fields=["asset", "sequence"], condition=models.Q(live=False), name="imported_files"),
        ]


class KnownEvent(Period):
    """A fault that is known to have happened. Both ends are included."""

    asset = models.ForeignKey(Asset, models.CASCADE, related_name="events")
    name = models.CharField(max_length=200, blank=True)
    author = author_field()

    class Meta:
        ordering = ["start"]
        constraints = [models.UniqueConstraint(fields=["asset", "start", "end"], name="one_event_a_span")]


class Maintenance(Period):
    asset = models.ForeignKey(Asset, models.CASCADE, related_name="maintenance")
    reason = models.CharField(max_length=200)
    author = author_field()

    class Meta:
        ordering = ["start"]
