"""A group's review capacity, met by one severity cut that all its assets share.

A cut changes only which episodes reach the queue, so the stored episodes are all that a preview needs.
"""

import json
from functools import lru_cache
from typing import Any

import numpy as np
from django.contrib import messages
from django.db.models import Sum
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from monitoring.engine import thresholds
from monitoring.engine.times import DAY, Mask
from monitoring.models import Episode, Group, Monitor, ScoreChunk, TrainedModel
from review.models import Verdict
from workbench.forms import ReasonForm, beside, posted, status
from workbench.pages import Request, administer
from workbench.tuning.charts import shares
from workbench.tuning.cuts import live_monitors, set_cut, shared_cut
from workbench.tuning.forms import GroupCapacityForm, shown
from workbench.tuning.trial import SWEEP_POINTS

NAMED = 50
EPISODE = [("id", np.int64), ("severity", float), ("confirmed", bool), ("owner", np.int64)]


@lru_cache(maxsize=4096)
def scored_windows(model: int, *key: object) -> int:
    scores = ScoreChunk.objects.filter(model=model).frame(columns=["score"])
    return int((~np.isnan(scores["score"])).sum()) if len(scores) else 0


def days_scored(model: TrainedModel, rows: int) -> float:
    """Counted again once the stored `rows` have grown by 1%, or each batch of a feed would have all of them read."""
    return scored_windows(model.pk, model.created_at, int(100 * np.log1p(rows))) * model.layout.width / DAY


class Fleet:
    """The episodes that a group's live models raised outside maintenance, the most severe first.

    A cut of None stands for the one that each asset has now.
    """

    def __init__(self, group: Group) -> None:
        self.members = list(live_monitors(group).annotate(rows=Sum("model__score_chunks__rows", default=0)))
        self.shared_cut = shared_cut(group)
        self.days = np.array([days_scored(member.model, member.rows) for member in self.members])
        place = {member.asset_id: index for index, member in enumerate(self.members)}
        found = Episode.objects.filter(monitor__model__in=[member.model_id for member in self.members], withdrawn=False)
        rows = found.exclude(muted=Episode.Muted.MAINTENANCE).values_list("pk", "severity", "triage__verdict", "asset")
        confirmed = Verdict.CONFIRMED.value
        table = np.array(
            [(*row[:2], row[2] == confirmed, place[row[3]]) for row in rows.order_by("-severity")], EPISODE
        )
        self.ids, self.severities, self.confirmed, self.owners = (table[name].copy() for name, _ in EPISODE)
        self.rates = 1 / np.maximum(self.days, 1)[self.owners]  # a history under a day counts as a day
        self.cuts = np.array([member.rules.severity_cut for member in self.members])[self.owners]

    def passes(self, cut: float | None) -> Mask:
        return self.severities >= (self.cuts if cut is None else cut)

    def per_day(self, cut: float | None = None) -> float:
        return float(self.rates.sum(where=self.passes(cut)))

    def kept(self, cut: float | None = None) -> int:
        return int(np.count_nonzero(self.confirmed & self.passes(cut)))

    def lost(self, cut: float | None) -> list[int]:
        """The confirmed episodes that pass now and would not."""
        return self.ids[self.confirmed & self.passes(None) & ~self.passes(cut)].tolist()

    def table(self, cut: float | None) -> list[tuple[Monitor, float, float, float]]:
        """The busiest assets' days scored, and their episodes a day now and with this cut."""
        rates = (np.bincount(self.owners, self.rates * self.passes(each), len(self.days)) for each in (None, cut))
        rows = zip(self.members, self.days.tolist(), *(rate.tolist() for rate in rates), strict=True)
        return sorted(rows, key=lambda row: -row[2])[:NAMED]

    def sweep(self) -> dict[str, Any]:
        cuts = np.linspace(0, self.severities.max(initial=20) + 1, 2 * SWEEP_POINTS).tolist()
        return {
            "field": "severity_cut",
            "title": "Severity cut",
            "x": cuts,
            "perDay": list(map(self.per_day, cuts)),
            "kept": shares(list(map(self.kept, cuts)), self.kept(0)),
            "live": self.shared_cut,
        }


def chosen_cut(form: GroupCapacityForm, fleet: Fleet) -> float | None:
    if not form.is_valid():
        return fleet.shared_cut
    capacity, cut = form.cleaned_data["capacity"], form.cleaned_data["severity_cut"]
    if capacity:
        return thresholds.severity_cut(fleet.severities, fleet.rates, capacity)
    return fleet.shared_cut if cut is None or (fleet.shared_cut and cut == shown(fleet.shared_cut)) else cut


@administer
def group_capacity(request: Request, pk: int) -> HttpResponse:
    group = get_object_or_404(Group, pk=pk)
    fleet = Fleet(group)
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
        "rows": fleet.table(cut),
        "lost_count": len(lost),
        "lost": Episode.objects.filter(pk__in=lost[:NAMED]).select_related("asset").order_by("-severity"),
        "state": json.dumps(state),
        "sweep": None if request.htmx else json.dumps(fleet.sweep()),
    }
    template = "workbench/tuning/capacity.html" + ("#studio" if request.htmx else "")
    return render(request, template, context, status=status(form, saving))
