"""Following a confirmed case to its repair: its owner, its work order and its notes."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db import transaction
from django.db.models import Exists, Max, OuterRef, QuerySet, Subquery
from django.dispatch import receiver
from django.utils import timezone

from monitoring.engine.errors import Refusal
from monitoring.engine.times import EPOCH, iso, micros
from monitoring.models import Asset, AuditEntry, Episode
from monitoring.models.base import Author, Person
from review import triage
from review.cases.rollup import CONFIRMED, FAULTY, note_faults
from review.hooks import labels_given
from review.models import Case, CasePolicy, Label, Triage, Verdict, Visit

UNREPAIRED = [Case.Fault.OPEN, Case.Fault.REOPENED]


@dataclass(frozen=True)
class ConfirmedCase:
    case: Case
    members: list[Triage]  # confirmed, tracked or waiting for a verdict; oldest first

    @property
    def first(self) -> Episode:
        """The first that was confirmed."""
        return next(row.episode for row in self.members if row.verdict == Verdict.CONFIRMED)

    @property
    def latest(self) -> Episode:
        return self.members[-1].episode

    @property
    def assets(self) -> list[Asset]:
        return list(dict.fromkeys(row.episode.asset for row in self.members))

    @property
    def severity(self) -> float:
        return max(row.severity for row in self.members)

    @property
    def worse(self) -> bool:
        """Whether a member waits in the queue because it goes beyond what was confirmed."""
        waiting = (row.comparison for row in self.members if row.state == Triage.State.OPEN)
        return any(comparison and comparison["because"] for comparison in waiting)

    @property
    def repaired(self) -> bool:
        return self.case.fault == Case.Fault.REPAIRED

    @property
    def reopened(self) -> bool:
        return self.case.fault == Case.Fault.REOPENED

    @property
    def came_back(self) -> bool:
        """Whether it began again after its repair, rather than going on through it."""
        return self.case.repaired_at is not None and self.latest.start >= self.case.repaired_at


def confirmed_cases() -> QuerySet[Case]:
    return Case.objects.filter(fault__in=Case.Fault.values)


def confirmed_on(assets: QuerySet[Asset]) -> Exists:
    return Exists(Triage.objects.filter(CONFIRMED, Exists(assets.filter(pk=OuterRef("asset"))), case=OuterRef("pk")))


def open_faults(assets: QuerySet[Asset]) -> QuerySet[Case]:
    """The confirmed cases on these assets that nobody has repaired, or that came back afterwards. The worst first."""
    worst = Triage.objects.filter(FAULTY, case=OuterRef("pk")).values("case").annotate(worst=Max("severity"))
    cases = Case.objects.filter(confirmed_on(assets), fault__in=UNREPAIRED)
    return cases.order_by(Subquery(worst.values("worst")).desc(), "-pk")


def repaired_faults(assets: QuerySet[Asset]) -> QuerySet[Case]:
    """The latest repair first."""
    return Case.objects.filter(confirmed_on(assets), fault=Case.Fault.REPAIRED).order_by("-repaired_at", "-pk")


def came_again(owner: Person) -> QuerySet[Case]:
    """The owner's open faults that an episode has joined since their last visit."""
    since = Visit.objects.filter(user=owner.pk).values_list("previous_at", flat=True).first()
    joined = Triage.objects.filter(case=OuterRef("pk"), state__in=[Triage.State.TRACKED, Triage.State.OPEN])
    joined = joined.filter(episode__created_at__gt=since or EPOCH)
    return Case.objects.filter(Exists(joined), owner=owner, fault__in=UNREPAIRED)


def described(cases: QuerySet[Case] | list[Case]) -> list[ConfirmedCase]:
    """In the order given, from a fixed number of queries."""
    rows = Triage.objects.filter(FAULTY, case__in=list(cases)).select_related("episode__asset").order_by("start")
    members = defaultdict(list)
    for row in rows.defer("words", "episode__profile"):
        members[row.case_id].append(row)
    # A verdict may have been undone since the cases were read.
    confirmed = [case for case in cases if any(row.verdict == Verdict.CONFIRMED for row in members[case.pk])]
    return [ConfirmedCase(case, members[case.pk]) for case in confirmed]


@transaction.atomic
def assign(case: Case, owner: Author, work_order: str, author: Author) -> None:
    if (owner, work_order) != (case.owner, case.work_order):
        Case.objects.filter(pk=case.pk).update(owner=owner, work_order=work_order)
        AuditEntry.record(
            author, "changed a case", case, f"owner {owner or 'nobody'}, work order {work_order or 'none'}"
        )


def add_note(case: Case, text: str, author: Person) -> None:
    case.notes.create(text=text, author=author)


def latest_time(fault: ConfirmedCase) -> datetime:
    """Now, or for a history that no feed extends, its end."""
    ends = [
        asset.last_reading_at if asset.last_reading_at and not asset.fed_at else timezone.now()
        for asset in fault.assets
    ]
    return max(*ends, fault.latest.end)


@transaction.atomic
def set_repair(fault: ConfirmedCase, at: datetime | None, author: Author) -> None:
    """With None, it takes the repair back. Episodes like the fault that begin after a repair come to the queue."""
    if at and at <= fault.first.start:
        raise Refusal("This is before the fault began. Give the time at which the repair was finished.", "at")
    if at and at > max(timezone.now(), latest_time(fault)):
        raise Refusal("This is in the future. Mark the repair once it is finished.", "at")
    asset_ids = [asset.pk for asset in fault.assets]
    triage.lock_assets(asset_ids)
    CasePolicy.locked()
    Case.objects.filter(pk=fault.case.pk).update(repaired_at=at)
    triage.reconsider(asset_ids, repeats_too=False)
    note_faults([fault.case.pk])
    action, detail = ("marked a case repaired", iso(micros(at))) if at else ("reopened a case", "")
    AuditEntry.record(author, action, fault.case, detail)


@receiver(labels_given)
def take_work_order(labels: list[Label], **_: Any) -> None:
    """One that is given with the verdict becomes the case's, unless that has one."""
    for work_order in {label.work_order for label in labels} - {""}:
        episodes = [label.episode_id for label in labels if label.work_order == work_order]
        cases = Triage.objects.filter(CONFIRMED, pk__in=episodes).values("case")
        Case.objects.filter(pk__in=cases, work_order="").update(work_order=work_order)


def noted_verdicts(fault: ConfirmedCase) -> list[Label]:
    """Those with a note: one for each step, however many episodes it labelled."""
    labels = Label.objects.current().filter(episode__in=fault.case.members.filter(CONFIRMED).values("pk"))
    noted = labels.exclude(note="").select_related("reviewer").order_by("pk")
    return list({label.action: label for label in noted}.values())
