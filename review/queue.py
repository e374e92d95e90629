"""Which episodes the queue shows, and in what order. Only a filter that few episodes pass may read them all."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery
from django.utils import timezone

from monitoring.engine.episodes import SEVERITY_BANDS, EpisodeKind
from monitoring.models import Asset, Episode, Group
from monitoring.models.base import Person
from review import search, triage
from review.models import RANK_POINTS, Label, Triage, Visit

PAGE = 50
MANY = 1000  # counting stops here
PROLIFIC = 10_000  # with more labels than this, it is quicker to look for them among the episodes than to list them
AWAY = timedelta(minutes=30)  # after this long, opening the queue is a new visit
VIEWS = {
    "open": "To review",
    "reviewed": "Reviewed",
    "disputed": "Disagreements",
    "later": "Coming back",
    "repeat": "Repeats",
    "tracked": "Tracked",
    "shelved": "Shelved",
    "muted": "Muted",
    "withdrawn": "Withdrawn",
    "all": "All",
}
SORTS = {"": ("rank", True), "newest": ("start", True), "oldest": ("start", False)}  # column, descending


@dataclass(frozen=True)
class Filters:
    view: str = "open"
    q: str = ""
    asset: Asset | None = None
    group: Group | None = None
    severity: str = ""  # the lowest band
    verdict: str = ""
    kind: str = ""
    sort: str = ""
    mine: bool = False
    new: bool = False  # since the last visit
    first_day: datetime | None = None
    last_day: datetime | None = None
    start: datetime | None = None  # with `until`: the episodes that reach into this range
    until: datetime | None = None
    after: Episode | None = None  # the last row of the page before


def note_visit(user: Person) -> None:
    """Writes at most once a minute, since every write waits for the worker's."""
    now = timezone.now()
    visit, _ = Visit.objects.get_or_create(user_id=user.pk)
    if now - visit.seen_at > timedelta(minutes=1):
        visit.previous_at = visit.seen_at if now - visit.seen_at > AWAY else visit.previous_at
        visit.seen_at = now
        visit.save()


def count(rows: QuerySet[Triage]) -> int:
    return rows.values("pk")[:MANY].count()


def tally(found: int) -> str:
    return f"{MANY - 1}+" if found >= MANY else str(found)


def leads() -> QuerySet[Triage]:
    return Triage.objects.filter(leads=True)


def others_in_case(shown: Sequence[Episode], episodes: QuerySet[Episode]) -> dict[int, list[Episode]]:
    """For each of these that is to be reviewed, the other such members of its case, in order of rank.

    `episodes` says how much of each to read.
    """
    waiting = {each.triage.case_id: each.pk for each in shown if each.triage.state == Triage.State.OPEN}
    members = Triage.objects.to_review().filter(case__in=waiting).exclude(pk__in=waiting.values())
    ranked = sorted(members.values_list("rank", "pk", "case"), reverse=True)
    found = episodes.in_bulk([pk for _, pk, _ in ranked])
    others: dict[int, list[Episode]] = {each.pk: [] for each in shown}
    for _, pk, case in ranked:
        others[waiting[case]].append(found[pk])
    return others


def in_view(view: str) -> QuerySet[Triage]:
    match view:
        case "open":
            return Triage.objects.to_review()
        case "disputed":
            # Put this way round, SQLite starts from the few that are disputed.
            return in_view("all").filter(pk__in=Triage.objects.filter(disputed=True).values("pk"))
        case "later":
            return in_view("reviewed").filter(wakes_at__gt=timezone.now())
        case "all":
            return Triage.objects.exclude(state=Triage.State.WITHDRAWN)
    return Triage.objects.filter(state=view)


class Queue:
    """One person's view of the episodes."""

    def __init__(self, user: Person, wanted: Filters) -> None:
        triage.wake()
        self.user, self.wanted, self.view = user, wanted, wanted.view
        self.column, self.descending = SORTS[wanted.sort]

    @property
    def narrowed(self) -> bool:
        return self.wanted != Filters(view=self.view, sort=self.wanted.sort, after=self.wanted.after)

    @property
    def order(self) -> list[str]:
        return [f"-{name}" if self.descending else name for name in (self.column, "pk")]

    @property
    def assets(self) -> QuerySet[Asset]:
        """Those that the filters leave in."""
        assets = self.wanted.group.assets.all() if self.wanted.group else Asset.objects.all()
        return assets.filter(pk=self.wanted.asset.pk) if self.wanted.asset else assets.filter(retired_at=None)

    @cached_property
    def conditions(self) -> Q:
        wanted = self.wanted
        found = search.matching(wanted.q)
        if wanted.asset:
            found &= Q(asset=wanted.asset)
        if wanted.verdict:
            found &= Q(verdict=wanted.verdict)
        if wanted.kind == EpisodeKind.ANOMALY:
            found &= Q(episode__kind=wanted.kind)
        elif wanted.kind:  # few are of the other kinds, and an index lists them by asset
            found &= Q(pk__in=Episode.objects.filter(asset__in=Asset.objects.all(), kind=wanted.kind).values("pk"))
        if wanted.start:
            found &= Q(episode__end__gte=wanted.start)
        if wanted.until:
            found &= Q(start__lte=wanted.until)
        if wanted.group:
            found &= Q(asset__in=wanted.group.assets.all())
        if wanted.severity:
            least = SEVERITY_BANDS[wanted.severity]
            found &= Q(severity__gte=least, rank__gte=least + min(RANK_POINTS.values()))  # the second for the index
        if wanted.first_day:
            found &= Q(start__gte=wanted.first_day)
        if wanted.last_day:
            found &= Q(start__lt=wanted.last_day + timedelta(days=1))
        if wanted.new and (visit := Visit.objects.filter(user=self.user.pk).exclude(previous_at=None).first()):
            found &= Q(queued_at__gt=visit.previous_at)
        return found

    def rows(self, view: str) -> QuerySet[Triage]:
        """Among those to review, a case has one row: that of its highest-ranking member that the filters leave in."""
        if view != "open":
            return self.episodes(view)
        if not self.narrowed:
            return leads()
        members = self.episodes(view)
        worse = Q(rank__gt=OuterRef("rank")) | Q(rank=OuterRef("rank"), pk__gt=OuterRef("pk"))
        return members.filter(~Exists(members.filter(worse, case=OuterRef("case"))))

    def episodes(self, view: str) -> QuerySet[Triage]:
        return self.narrow(in_view(view), view)

    def narrow(self, rows: QuerySet[Triage], view: str) -> QuerySet[Triage]:
        rows = rows.filter(self.conditions)
        if not self.wanted.mine:
            return rows
        if view in ("open", "shelved", "muted"):
            return rows.filter(assignee=self.user)
        labelled = Label.objects.given().filter(reviewer=self.user)
        if self.user.labels.values("pk")[PROLIFIC:].exists():
            return rows.filter(Q(assignee=self.user) | Exists(labelled.filter(episode=OuterRef("pk"))))
        assigned = Triage.objects.filter(assignee=self.user).values("pk")
        return rows.filter(pk__in=assigned.union(labelled.values("episode"), all=True))

    @cached_property
    def some(self) -> list[int]:
        """Ids in no order: all of them, unless there are many. A filter that few pass is then run only once."""
        rows = self.rows(self.view)
        rows = rows.order_by("-rank") if self.wanted.severity else rows  # from the end at which most pass
        return list(rows.values_list("pk", flat=True)[:MANY])

    @property
    def count(self) -> int:
        return len(self.some)

    def tabs(self) -> list[tuple[str, str, int | None]]:
        """Each view's key, name and size without filters. The rarer views appear once they hold something."""
        counts = {view: count(leads() if view == "open" else in_view(view)) for view in VIEWS if view != "all"}
        usual = ("open", "reviewed", "disputed", "all", self.view)
        return [(view, name, counts.get(view)) for view, name in VIEWS.items() if view in usual or counts[view]]

    def beyond(self, row: Episode | None, limit: int, backwards: bool = False) -> list[int]:
        """The ids that follow a row in the queue's order, whether or not it is still in the queue."""
        rows = Triage.objects.filter(pk__in=self.some) if self.count < MANY else self.rows(self.view)
        sign, past, before = ("-", "lte", "gte") if self.descending != backwards else ("", "gte", "lte")
        if row:
            value = getattr(row.triage, self.column)
            rows = rows.filter(**{f"{self.column}__{past}": value})
            rows = rows.exclude(**{self.column: value, f"pk__{before}": row.pk})
        return list(rows.order_by(f"{sign}{self.column}", f"{sign}pk").values_list("pk", flat=True)[:limit])

    def following(self, row: Episode) -> int | None:
        """The episode to show next. At the end of the queue it goes round to any that were passed over."""
        return next((pk for pk in self.beyond(row, 1) or self.beyond(None, 1) if pk != row.pk), None)

    def page(self) -> tuple[list[Episode], int | None]:
        """A page's episodes, and the `after` of the next page."""
        ids = self.beyond(self.wanted.after, PAGE + 1)
        alike = Triage.objects.filter(
            state=Triage.State.REVIEWED, asset=OuterRef("asset"), top_signal=OuterRef("triage__top_signal")
        ).filter(episode__kind=OuterRef("kind"))
        last_time = alike.exclude(pk=OuterRef("pk")).order_by("-start").values("verdict")[:1]
        episodes = Episode.objects.select_related("triage__assignee")
        episodes = episodes.prefetch_related("asset__monitor__model", "monitor")
        found = episodes.annotate(last_time=Subquery(last_time)).in_bulk(ids[:PAGE])
        return [found[pk] for pk in ids[:PAGE]], ids[PAGE - 1] if len(ids) > PAGE else None

    def arrivals(self, since: datetime) -> int:
        return self.episodes("open").filter(queued_at__gt=since).values("case").distinct()[:MANY].count()


def latest_arrival() -> datetime:
    """A mark to count arrivals from. The clock would miss those whose transaction was still open."""
    rows = Triage.objects.filter(state=Triage.State.OPEN).order_by("-queued_at")
    return rows.values_list("queued_at", flat=True).first() or timezone.now() - timedelta(minutes=1)


def disputed_verdicts(user: Person) -> int:
    """How many episodes that the user has labelled a colleague sees otherwise."""
    own = Label.objects.given().filter(episode=OuterRef("pk"), reviewer=user)
    return count(in_view("disputed").filter(Exists(own)))
