"""A group's review capacity, met by one severity cut that all its assets share.

A cut changes only which episodes reach the queue, so the stored episodes are all that a preview needs.
"""

import json
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
from django.contrib import messages
from django.db import transaction
from django.db.models import F, QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from monitoring import assets, monitors
from monitoring.engine import thresholds
from monitoring.engine.errors import Refusal
from monitoring.engine.times import DAY, Floats, Mask, moment
from monitoring.models import Asset, AuditEntry, Episode, Group, Monitor, ScoreChunk
from review.models import Verdict
from workbench.forms import beside, posted, status
from workbench.pages import Request, administer
from workbench.tuning.charts import shares
from workbench.tuning.forms import GroupCapacityForm, ReasonForm, redraft, shown
from workbench.tuning.trial import SWEEP_POINTS

NAMED = 50


@lru_cache(maxsize=4096)
def scored_windows(model: int, *progress: object) -> int:
    """`progress` is there to be part of the key."""
    scores = ScoreChunk.objects.filter(model=model).frame(columns=["score"])
    return int((~np.isnan(scores["score"])).sum()) if len(scores) else 0


class Member(NamedTuple):
    monitor: Monitor
    days: float
    ids: Any
    severities: Floats
    confirmed: Mask

    @classmethod
    def of(cls, monitor: Monitor) -> Self:
        model = monitor.model
        windows = scored_windows(model.pk, model.created_at, model.watermark, model.scored_until)
        episodes = monitor.asset.episodes.filter(withdrawn=False, end__gt=moment(model.layout.train_until))
        rows = episodes.exclude(muted=Episode.Muted.MAINTENANCE).values_list("pk", "severity", "triage__verdict")
        ids, severities, verdicts = np.array(list(rows), dtype=object).reshape(-1, 3).T
        days = windows * model.layout.width / DAY
        return cls(monitor, days, ids, severities.astype(float), verdicts == Verdict.CONFIRMED.value)

    @property
    def rate(self) -> float:
        """What one of its episodes adds to the group's episodes a day. A history under a day counts as a day."""
        return 1 / max(self.days, 1)

    def passes(self, cut: float | None = None) -> Mask:
        return self.severities >= (self.monitor.rules.severity_cut if cut is None else cut)

    def per_day(self, cut: float | None = None) -> float:
        return int(self.passes(cut).sum()) * self.rate


def live_monitors(group: Group) -> QuerySet[Monitor]:
    monitored = Monitor.objects.filter(asset__group=group, asset__retired_at=None, asset__monitor=F("pk"))
    return monitored.select_related("asset", "model").order_by("asset__name")


@dataclass(frozen=True)
class Fleet:
    """A cut of None stands for the one that each asset has now."""

    members: list[Member]

    def cut_for(self, capacity: float) -> float:
        severities = np.concatenate([member.severities for member in self.members])
        rates = np.concatenate([np.full(len(member.severities), member.rate) for member in self.members])
        return thresholds.severity_cut(severities, rates, capacity)

    def per_day(self, cut: float | None = None) -> float:
        return sum(member.per_day(cut) for member in self.members)

    def kept(self, cut: float | None = None) -> int:
        return sum(int((member.passes(cut) & member.confirmed).sum()) for member in self.members)

    def lost(self, cut: float | None) -> list[int]:
        """The confirmed episodes that pass now and would not, the most severe first."""
        lost = [
            pair
            for member in self.members
            for rows in [member.confirmed & member.passes() & ~member.passes(cut)]
            for pair in zip(member.severities[rows], member.ids[rows], strict=True)
        ]
        return [pk for _, pk in sorted(lost, reverse=True)]

    @property
    def shared_cut(self) -> float | None:
        cuts = {member.monitor.rules.severity_cut for member in self.members}
        return cuts.pop() if len(cuts) == 1 else None

    def sweep(self) -> dict[str, Any]:
        highest = max(member.severities.max(initial=20) for member in self.members)
        cuts = np.linspace(0, highest + 1, 2 * SWEEP_POINTS).tolist()
        return {
            "field": "severity_cut",
            "title": "Severity cut",
            "x": cuts,
            "perDay": list(map(self.per_day, cuts)),
            "kept": shares(list(map(self.kept, cuts)), self.kept(0)),
            "live": self.shared_cut,
        }


@transaction.atomic
def set_cut(group: Group, cut: float | None, author: Any, reason: str) -> int:
    """Give each of the group's assets a new version with this cut. Returns how many needed one."""
    changed = 0
    for pk in sorted(live_monitors(group).values_list("asset", flat=True)):  # one order of locks for all
        live = assets.lock(Asset(pk=pk)).monitor
        if live and cut is not None and live.rules.severity_cut != cut:
            monitors.save_version(redraft(live, replace(live.rules, severity_cut=cut)), author, reason)
            changed += 1
    if not changed:
        raise Refusal("Nothing differs from the live versions.")
    AuditEntry.record(author, "set a group's severity cut", group, f"{cut:.4g}: {reason}")
    return changed


def chosen_cut(form: GroupCapacityForm, fleet: Fleet) -> float | None:
    if not form.is_valid():
        return fleet.shared_cut
    capacity, cut = form.cleaned_data["capacity"], form.cleaned_data["severity_cut"]
    if capacity:
        return fleet.cut_for(capacity)
    return fleet.shared_cut if cut is None or (fleet.shared_cut and cut == shown(fleet.shared_cut)) else cut


@administer
def group_capacity(request: Request, pk: int) -> HttpResponse:
    group = get_object_or_404(Group, pk=pk)
    fleet = Fleet(list(map(Member.of, live_monitors(group))))
    if not fleet.members:
        return render(request, "workbench/tuning/capacity.html", {"group": group})
    given = (request.POST or request.GET).dict()
    form, saving = GroupCapacityForm(given), ReasonForm(posted(request))
    cut, capacity = chosen_cut(form, fleet), form.cleaned_data.get("capacity")
    if saving.is_valid() and form.is_valid():
        with beside(saving, "reason"):
            basis = f"{group}, {capacity:.3g} a day" if capacity else group
            changed = set_cut(group, cut, request.user, f"{saving.cleaned_data['reason']} ({basis})")
            messages.success(request, f"Saved a new version on {changed} of {len(fleet.members)} assets.")
            return redirect("group-capacity", pk)
    context: dict[str, Any] = {"group": group, "form": form, "saving": saving}
    if request.htmx and form.errors:
        return render(request, "workbench/tuning/errors.html", context, status=422)
    lost = fleet.lost(cut)
    state = {"value": None if cut is None else shown(cut), "perDay": fleet.per_day(cut), "capacity": capacity}
    context |= {
        "fleet": fleet,
        "cut": cut,
        "per_day": state["perDay"],
        "kept": fleet.kept(cut),
        "confirmed": fleet.kept(0),
        "rows": [(member, member.per_day(cut)) for member in fleet.members],
        "lost_count": len(lost),
        "lost": Episode.objects.filter(pk__in=lost[:NAMED]).select_related("asset").order_by("-severity"),
        "state": json.dumps(state),
        "sweep": None if request.htmx else json.dumps(fleet.sweep()),
    }
    template = "workbench/tuning/capacity.html" + ("#studio" if request.htmx else "")
    return render(request, template, context, status=status(form, saving))
