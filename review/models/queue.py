"""Each episode's place in the queue, and what holds it out of there."""

from typing import Self

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.utils import timezone

from monitoring.engine.episodes import EpisodeKind
from monitoring.models import Asset, Episode
from monitoring.models.base import author_field
from review.models.cases import Case
from review.models.labels import Verdict

# What an asset's criticality adds to its episodes' severity in the queue's order: about one band.
RANK_POINTS: dict[str, int] = {Asset.Criticality.LOW: -15, Asset.Criticality.NORMAL: 0, Asset.Criticality.HIGH: 15}


class TriageQuerySet(models.QuerySet):
    def to_review(self) -> Self:
        return self.filter(state=Triage.State.OPEN).exclude(asset__in=Asset.objects.exclude(retired_at=None))


class Triage(models.Model):
    """An episode's place in the queue. `review.triage.refresh` derives all of it but `assignee` and `taken_out`.

    It carries copies of what the queue sorts and filters on, so that one index serves each query.
    """

    class State(models.TextChoices):
        OPEN = "open", "To review"
        REVIEWED = "reviewed"
        REPEAT = "repeat"  # of a benign case
        TRACKED = "tracked"  # in a confirmed case
        SHELVED = "shelved"
        MUTED = "muted"
        WITHDRAWN = "withdrawn"

    HELD_BACK = (State.REPEAT, State.TRACKED)  # by the verdicts on their own asset

    class Returned(models.TextChoices):
        GREW = "grew", "It has grown well past what was labelled"
        WORSENED = "worsened", "It has become much worse since it was labelled"
        DUE = "due", "Its date to come back has arrived"

    episode = models.OneToOneField(Episode, models.CASCADE, primary_key=True, related_name="triage")
    state = models.CharField(max_length=10, choices=State)
    verdict = models.CharField(max_length=10, blank=True, choices=Verdict)  # empty unless labels cover the episode
    disputed = models.BooleanField(default=False)
    returned = models.CharField(max_length=10, blank=True, choices=Returned)
    assignee = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+", db_index=False)
    queued_at = models.DateTimeField(default=timezone.now)  # when it arrived, or last came back by itself
    first_reviewed_at = models.DateTimeField(null=True)
    wakes_at = models.DateTimeField(null=True)  # when the clock alone will change its state; see `triage.wake`

    case = models.ForeignKey(Case, models.PROTECT, related_name="members", db_index=False)
    leads = models.BooleanField(default=False)  # the highest-ranking open member of its case, which stands for it
    comparison = models.JSONField(null=True)  # with the verdicts on episodes like it; see `cases.precedents`
    spot_check = models.BooleanField(default=False)  # a repeat that was sent to the queue all the same
    taken_out = models.BooleanField(default=False)  # of its case by a person, so it is never folded or held back

    asset = models.ForeignKey(Asset, models.PROTECT, related_name="+", db_index=False)
    start = models.DateTimeField()
    severity = models.FloatField()
    rank = models.FloatField()  # the severity, with RANK_POINTS
    top_signal = models.CharField(max_length=300, blank=True)
    words = models.TextField(blank=True)  # for search, case-folded

    objects = TriageQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["state", "rank", "episode", "severity"], name="queue_by_rank"),
            models.Index(fields=["state", "start", "episode"], name="queue_by_time"),
            models.Index(fields=["state", "queued_at"], name="queue_arrivals"),
            models.Index(fields=["asset", "state", "rank", "episode", "severity"], name="asset_queue_by_rank"),
            models.Index(fields=["asset", "state", "start", "episode"], name="asset_queue_by_time"),
            models.Index(fields=["rank", "episode", "severity"], name="all_by_rank"),
            models.Index(fields=["start", "episode"], name="all_by_time"),
            models.Index(fields=["assignee", "state", "rank"], condition=Q(assignee__isnull=False), name="assigned"),
            models.Index(fields=["episode"], condition=Q(disputed=True), name="disagreements"),
            models.Index(fields=["state", "wakes_at"], condition=Q(wakes_at__isnull=False), name="next_to_wake"),
            models.Index(fields=["asset", "state", "top_signal", "start"], name="seen_before"),
            models.Index(fields=["case", "state", "rank", "episode"], name="case_members"),
            models.Index(fields=["asset", "state", "case"], name="asset_cases"),
            models.Index(fields=["case"], condition=Q(leads=True), name="lead_of_case"),
            models.Index(fields=["rank", "episode", "severity"], condition=Q(leads=True), name="cases_by_rank"),
            models.Index(fields=["start", "episode"], condition=Q(leads=True), name="cases_by_time"),
            models.Index(fields=["start"], condition=Q(spot_check=True), name="spot_checks"),
            models.Index(fields=["case"], condition=Q(verdict="confirmed"), name="confirmed_cases"),
        ]


class Term(models.Model):
    """A word that some episode has had; see `review.search`. A long one is kept in parts that overlap."""

    OVERLAP = 50

    text = models.CharField(max_length=2 * OVERLAP, primary_key=True)


def terms_in(words: str) -> set[str]:
    starts = ((word, at) for word in words.split() for at in range(0, max(len(word) - Term.OVERLAP, 1), Term.OVERLAP))
    return {word[at : at + 2 * Term.OVERLAP] for word, at in starts}


class Mention(models.Model):
    pk = models.CompositePrimaryKey("term", "episode")
    term = models.CharField(max_length=2 * Term.OVERLAP)
    episode = models.ForeignKey(Episode, models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False)


class ShelfQuerySet(models.QuerySet):
    def active(self) -> Self:
        return self.filter(until__gt=timezone.now())


class Shelf(models.Model):
    """Keeps an asset's episodes, or those that one signal leads, out of the queue for a while. Scoring goes on."""

    asset = models.ForeignKey(Asset, models.CASCADE, related_name="shelves")
    signal = models.CharField(max_length=300, blank=True)  # empty for the whole asset
    reason = models.CharField(max_length=200)
    until = models.DateTimeField(db_index=True)
    author = author_field()
    created_at = models.DateTimeField(default=timezone.now)

    objects = ShelfQuerySet.as_manager()

    class Meta:
        ordering = ["until"]

    def __str__(self) -> str:
        signal = self.signal and (self.asset.signals.filter(name=self.signal).first() or self.signal)
        return f"{signal} on {self.asset}" if signal else str(self.asset)

    def holds(self, episode: Episode) -> bool:
        """Never a limit episode, or shelving a noisy signal would switch off its alarm."""
        concerned = self.asset_id == episode.asset_id and self.signal in ("", *episode.top_signals[:1])
        return concerned and episode.kind != EpisodeKind.LIMIT


class Visit(models.Model):
    """When someone last had the queue open, and when their visit before this one ended."""

    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, primary_key=True, related_name="+")
    seen_at = models.DateTimeField(default=timezone.now)
    previous_at = models.DateTimeField(null=True)
