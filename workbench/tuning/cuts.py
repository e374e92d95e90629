"""The severity cut that a group's assets share. Each holds it in its own version, so that it can be rolled back."""

from dataclasses import replace
from typing import Any

from django.db import transaction
from django.db.models import F, QuerySet

from monitoring import assets, monitors
from monitoring.engine.episodes import Rules
from monitoring.engine.errors import Refusal
from monitoring.models import Asset, AuditEntry, Group, Monitor
from monitoring.models.base import to_json


def live_monitors(group: Group) -> QuerySet[Monitor]:
    monitored = Monitor.objects.filter(asset__group=group, asset__retired_at=None, asset__monitor=F("pk"))
    return monitored.select_related("asset", "model").order_by("asset__name")


def shared_cut(group: Group | None) -> float | None:
    """None if its monitored assets differ, or it has none."""
    stored = live_monitors(group).values_list("rules_json", flat=True) if group else []
    cuts = {rules["severity_cut"] for rules in stored}
    return cuts.pop() if len(cuts) == 1 else None


def redraft(live: Monitor, rules: Rules) -> Monitor:
    """A version with other rules. If its threshold is the live one, so is the record of how that was found."""
    draft = monitors.draft(live.model, rules, None)
    if rules.threshold == live.rules.threshold:
        draft.target_json = live.target_json
    return draft


def give_cut(asset: Asset, cut: float, author: Any, reason: str) -> bool:
    """Returns whether that made a version. An asset that will train by itself keeps the cut for then."""
    asset = assets.lock(asset)
    settings = monitors.settings_of(asset)
    if (rules := replace(settings.rules, severity_cut=cut)) == settings.rules:
        return False
    if asset.monitor:
        monitors.save_version(redraft(asset.monitor, rules), author, reason)
    elif asset.first_settings is not None:
        assets.touch(asset, first_settings=to_json(replace(settings, rules=rules)))
    return bool(asset.monitor)


@transaction.atomic
def set_cut(group: Group, cut: float | None, author: Any, reason: str) -> int:
    """Returns how many of the group's assets needed a new version."""
    members = group.assets.filter(retired_at=None).order_by("pk")  # one order of locks for all
    if cut is None or not (changed := sum(give_cut(asset, cut, author, reason) for asset in members)):
        raise Refusal("Nothing differs from the live versions.")
    AuditEntry.record(author, "set a group's severity cut", group, f"{cut:.4g}: {reason}")
    return changed
