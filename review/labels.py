"""Giving and undoing verdicts. A label covers only the time that its reviewer saw."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from operator import attrgetter
from typing import Any
from uuid import UUID, uuid4

from django.db import transaction
from django.utils import timezone

from monitoring import assets
from monitoring.engine.errors import Refusal
from monitoring.engine.times import micros, moment
from monitoring.garbage import full_collections_postponed
from monitoring.models import Asset, AuditEntry, Episode
from monitoring.models.base import Author, Person
from review import corrections, triage
from review.hooks import labels_given
from review.models import NEW_NORMAL, Label, ReasonList, Verdict
from review.overlaps import Occupied
from review.shown import ShownEpisode
from review.wording import when


def on_labelled_time(labels: Sequence[Label]) -> list[Label]:
    """Those that share time with a verdict other than themselves. Few do, and only they need a closer look."""
    others = Label.objects.given().exclude(action__in={label.action for label in labels if label.pk})
    labelled = Occupied(Occupied(labels).among(others.defer("evidence")))
    return [label for label in labels if labelled.overlaps(label.asset_id, label.span)]


def replacements(verdicts: list[Label]) -> Iterator[tuple[Label, Label]]:
    """Each stored verdict, with each earlier one of its reviewer that lies wholly inside it."""
    series, start = attrgetter("asset_id", "track", "reviewer_id"), attrgetter("start")
    others = Occupied(verdicts).among(Label.objects.given(), known=verdicts)
    by_series = defaultdict(list)
    for label in sorted([*others, *verdicts], key=start):
        by_series[series(label)].append(label)
    for label in verdicts:
        own = by_series[series(label)]
        begun_inside = own[bisect_left(own, label.start, key=start) : bisect_left(own, label.end, key=start)]
        yield from ((label, old) for old in begun_inside if old.pk < label.pk and old.end <= label.end)


def store(labels: Sequence[Label]) -> list[Label]:
    """Their assets must be locked. Returns the earlier labels that they undo or replace."""
    Label.objects.bulk_create(labels)
    pairs = list(replacements([label for label in labels if not label.undoes]))
    link = Label.replaces.through
    link.objects.bulk_create(link(from_label=label, to_label=old) for label, old in pairs)
    return [label.undoes for label in labels if label.undoes] + [old for _, old in pairs]


@full_collections_postponed()
def append(*labels: Label) -> None:
    update_queue(labels, taken_back=store(labels))


def update_queue(labels: Sequence[Label], taken_back: list[Label]) -> None:
    """With what these labels, just stored, say and teach."""
    triage.refresh(Occupied(labels).among(Episode.objects.all()), news=False)

    given = [label for label in labels if not label.undoes]
    taught = [*given, *taken_back]
    only_adds_benign = not taken_back and all(label.verdict == Verdict.BENIGN for label in given)
    asset_ids = {label.asset_id for label in labels}
    triage.reconsider(asset_ids, taught, repeats_too=not only_adds_benign)

    accepting = Label.objects.filter(asset__in=asset_ids, reason=NEW_NORMAL).values_list("asset", flat=True)
    for asset_id in set(accepting):
        assets.touch(Asset(pk=asset_id))  # so that the worker runs `review.new_normal`
    labels_given.send(Label, labels=[label for label in given if not label.follows_id])


def draft(seen: ShownEpisode, reviewer: Person, verdict: str, **fields: Any) -> Label:
    fields |= {"reviewer": reviewer, "verdict": verdict, "evidence": seen.evidence}
    fields |= {"kind": seen.kind, "source": seen.source, "start": moment(seen.start), "end": moment(seen.end)}
    if seen.listed:
        fields |= {"bulk": True, "seconds_spent": None}
    return Label(episode_id=seen.episode, asset_id=seen.asset, **fields)


def drafts(
    seen: Sequence[ShownEpisode], reviewer: Person, verdict: str, **fields: Any
) -> tuple[list[Label], list[Label]]:
    """Unsaved labels, and those among them that are on labelled time.

    A reason, note, work order or date that is not given stays as the reviewer had it.
    """
    labels = [draft(each, reviewer, verdict, **fields) for each in seen]
    for label in (overlapping := on_labelled_time(labels)):
        corrections.inherit(label, given=list(fields))
    return labels, overlapping


def record(
    seen: Sequence[ShownEpisode], reviewer: Person, verdict: str, action: UUID | None = None, **fields: Any
) -> list[Label]:
    """Label all of the episodes or none. Sending one `action` twice stores it once."""
    fields["action"] = action or uuid4()
    with transaction.atomic():
        triage.lock_assets({each.asset for each in seen})
        if stored := list(Label.objects.current().filter(action=fields["action"]).order_by("pk")):
            return stored
        labels, _ = drafts(seen, reviewer, verdict, **fields)
        append(*labels)
    return labels


def draft_missed(asset: Asset, user: Person, start: datetime, end: datetime, note: str = "") -> Label:
    """An unsaved label for a fault that raised no episode. It ends with the readings, since later ones are unseen."""
    first, last, day = asset.first_reading_at, asset.last_reading_at, timedelta(days=1)
    if end <= start:
        raise Refusal("An event must end after it starts.", "end")
    if not first or not last:
        raise Refusal(f"{asset} has no readings yet, so no event can have been missed.")
    if start < first - day or end < first:
        raise Refusal(f"The readings begin on {when(first)}. Give a later time.", "start")
    if start >= last or end > last + day:
        raise Refusal(f"The readings end on {when(last)}. Give an earlier time.", "start" if start >= last else "end")
    end = min(end, last)
    evidence = {}
    if asset.monitor:
        evidence, layout = {"monitor_version": asset.monitor.number}, asset.monitor.model.layout
        end = max(end, moment(layout.floor(micros(start)) + layout.width))  # or a brief event would label no window
    return Label(
        asset=asset, start=start, end=end, verdict=Verdict.CONFIRMED, note=note, reviewer=user, evidence=evidence
    )


def record_missed(asset: Asset, user: Person, start: datetime, end: datetime, note: str = "") -> Label:
    label = draft_missed(asset, user, start, end, note)
    with transaction.atomic():
        assets.lock(asset)
        append(label)
    return label


def latest(reviewer: Person) -> Label | None:
    return Label.objects.given().filter(reviewer=reviewer).last()


def undoing(label: Label, **fields: Any) -> Label:
    """The unsaved row that ends a label."""
    same = ("asset_id", "episode_id", "kind", "source", "start", "end", "reviewer_id")
    return Label(undoes=label, **{name: getattr(label, name) for name in same}, **fields)


def undo(reviewer: Person, action: UUID | None = None) -> list[Label]:
    """Take back one of the reviewer's own steps, by default the latest. What it replaced counts again."""
    if action is None:
        return undo(reviewer, last.action) if (last := latest(reviewer)) else []
    step = Label.objects.given().filter(action=action)
    with transaction.atomic():
        triage.lock_assets(set(step.values_list("asset", flat=True)))
        labels = [label for label in step.order_by("pk") if label.reviewer_id == reviewer.pk]
        append(*map(undoing, labels))
    return labels


@transaction.atomic
def set_reasons(names: list[str], author: Author) -> None:
    ReasonList.objects.create(names=names)
    AuditEntry.record(author, "changed the reasons", "label form", ", ".join(names))


def recent_step(reviewer: Person) -> list[Label]:
    """The step that the reviewer is offered to undo, if it was recent."""
    last = latest(reviewer)
    recent = last and timezone.now() - last.created_at < timedelta(minutes=10)
    return list(Label.objects.given().filter(action=last.action)) if last and recent else []
