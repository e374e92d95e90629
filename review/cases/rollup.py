"""What a case's members add up to. It is stored, so that no list has to read them."""

from collections.abc import Collection
from datetime import timedelta

from django.db import models
from django.db.models import Exists, OuterRef, Q, Subquery, Value, When

from monitoring.engine.episodes import EpisodeKind
from review.models import Case, Triage, Verdict

CONFIRMED = Q(verdict=Verdict.CONFIRMED)
FAULTY = CONFIRMED | Q(state__in=[Triage.State.TRACKED, Triage.State.OPEN], spot_check=False)
# For how long after a repair an episode may go on. A trend is judged from the last five days.
SETTLING, TREND_SETTLING = timedelta(days=1), timedelta(days=7)


def roll_up(cases: Collection[int]) -> None:
    choose_leads(cases)
    confirmed = Exists(Triage.objects.filter(CONFIRMED, case=OuterRef("pk")))
    if faults := list(Case.objects.filter(confirmed | ~Q(fault=""), pk__in=cases).values_list("pk", flat=True)):
        note_faults(faults)


def choose_leads(cases: Collection[int]) -> None:
    """The queue shows one row for each case: that of its highest-ranking open member."""
    worst = Triage.objects.to_review().filter(case=OuterRef("pk")).order_by("-rank", "-pk").values("pk")[:1]
    leads = Case.objects.filter(pk__in=cases).values(lead=Subquery(worst))
    Triage.objects.filter(case__in=cases, leads=True).update(leads=False)
    Triage.objects.filter(pk__in=leads).update(leads=True)


def note_faults(cases: Collection[int]) -> None:
    """A repair holds until a member begins after it, or outlasts it."""
    members, repair = Triage.objects.filter(case=OuterRef("pk")), OuterRef("repaired_at")
    trend = Q(episode__kind=EpisodeKind.TREND)
    outlasts = Q(episode__end__gt=repair + TREND_SETTLING) | (~trend & Q(episode__end__gt=repair + SETTLING))
    fault = models.Case(
        When(~Exists(members.filter(CONFIRMED)), then=Value("")),
        When(repaired_at=None, then=Value(Case.Fault.OPEN)),
        When(Exists(members.filter(FAULTY, Q(start__gte=repair) | outlasts)), then=Value(Case.Fault.REOPENED)),
        default=Value(Case.Fault.REPAIRED),
    )
    Case.objects.filter(pk__in=cases).update(fault=fault)
