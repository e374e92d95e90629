"""What people conclude."""

from typing import Self
from uuid import uuid4

from django.conf import settings
from django.db import models
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from monitoring.engine.episodes import EpisodeKind
from monitoring.models import Asset, Episode, Import
from monitoring.models.episodes import OnTrack

NEW_NORMAL = "New normal"  # the reason with which a benign verdict asks the monitor to learn it
MAX_NOTE = 5000
MAX_SECONDS = 24 * 3600


class Verdict(models.TextChoices):
    """Most serious first."""

    CONFIRMED = "confirmed"
    UNCLEAR = "unclear"
    BENIGN = "benign"


class ReasonList(models.Model):
    """The reasons that the label form offers. A label copies its reason, so a new list rewrites no history."""

    DEFAULT = ["Start-up", "Maintenance", "Sensor fault", NEW_NORMAL, "Process change", "Equipment fault"]

    names = models.JSONField()

    @classmethod
    def current(cls) -> list[str]:
        latest = cls.objects.last()
        return latest.names if latest else cls.DEFAULT


class LabelQuerySet(models.QuerySet):
    def verdicts(self) -> Self:
        """All but the undos. Asked for `undoes=None` instead, SQLite takes that unique index and reads every row."""
        return self.exclude(verdict="")

    def given(self) -> Self:
        """The verdicts that were not undone. Asked for `undone_by=None` instead, PostgreSQL reads every row."""
        return self.verdicts().filter(~Exists(Label.objects.filter(undoes=OuterRef("pk"))))

    def current(self) -> Self:
        """Neither undone, nor wholly replaced by a later label from the same reviewer."""
        corrections = Label.replaces.through.objects.filter(to_label=OuterRef("pk"), from_label__undone_by=None)
        return self.given().filter(~Exists(corrections))

    def set_aside(self) -> Self:
        """Those whose readings were withdrawn, and have not come back."""
        return self.filter(undone_by__withdrawal__isnull=False, followed_by=None)

    def touching(self, period: "Episode | Label") -> Self:
        on_track = self.filter(asset_id=period.asset_id, kind=period.kind, source=period.source)
        return on_track.filter(end__gt=period.start, start__lt=period.end)


class Label(OnTrack):
    """A verdict on an asset's time span. Append-only: a correction or an undo is a new row.

    The episode only says where the verdict was given. A missed event has none.
    """

    asset = models.ForeignKey(Asset, models.PROTECT, related_name="labels", db_index=False)
    episode = models.ForeignKey(Episode, models.PROTECT, null=True, related_name="labels", db_index=False)
    verdict = models.CharField(max_length=10, choices=Verdict)  # empty in an undo
    reason = models.CharField(max_length=60, blank=True)
    note = models.TextField(blank=True)
    work_order = models.CharField(max_length=100, blank=True)
    come_back_at = models.DateTimeField(null=True)
    evidence = models.JSONField(default=dict)  # what was on screen; see `ShownEpisode`

    reviewer = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="labels")
    created_at = models.DateTimeField(default=timezone.now)
    seconds_spent = models.FloatField(null=True)
    action = models.UUIDField(default=uuid4, db_index=True)  # shared by the labels of one step, which undo as one
    bulk = models.BooleanField(default=False)

    replaces = models.ManyToManyField("self", symmetrical=False, related_name="replaced_by")
    undoes = models.OneToOneField("self", models.PROTECT, null=True, related_name="undone_by")

    # See `review.relocation`.
    follows = models.ForeignKey("self", models.PROTECT, null=True, related_name="followed_by")  # which this copies
    moved_at = models.DateTimeField(null=True)  # when it was copied
    withdrawal = models.ForeignKey(Import, models.PROTECT, null=True, related_name="+")  # in an undo: what caused it

    objects = LabelQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["asset", "end", "start"], name="labels_in_range"),
            models.Index(fields=["asset", "end"], condition=Q(lengthy=True), name="lengthy_labels"),
            models.Index(fields=["episode", "reviewer"], name="labelled_by_me"),
            models.Index(fields=["asset", "verdict", "end"], name="latest_precedents"),
            models.Index(fields=["asset", "end"], condition=Q(reason=NEW_NORMAL), name="new_normals"),
            models.Index(fields=["created_at"], name="decided_in_period"),
        ]

    @property
    def accepts_new_normal(self) -> bool:
        """Nothing past a limit becomes normal. Only an admin can move the limit."""
        return self.verdict == Verdict.BENIGN and self.reason == NEW_NORMAL and self.kind != EpisodeKind.LIMIT
