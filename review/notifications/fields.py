"""What a notification holds for a program, beside its words. docs/reference/notifications.md describes it to users."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from monitoring.engine.times import iso, micros
from monitoring.models import Asset, Episode, Signal
from monitoring.signals import find_signal
from review.models import Case, Label
from review.summary import Summary

Fields = dict[str, Any]


def instant(time: datetime | None) -> str | None:
    return iso(micros(time)) if time else None


def of_assets(assets: Iterable[Asset]) -> list[Fields]:
    return [
        {"slug": each.slug, "name": each.name, "group": each.group and each.group.name, "simulated": each.simulated}
        | {"criticality": each.criticality}
        for each in dict.fromkeys(assets)
    ]


def of_signals(deviations: list[Fields], named: list[str], signals: dict[str, Signal]) -> list[Fields]:
    """Another system's alert has no deviations, and only names its signals."""
    found = []
    for deviation in deviations or [{"signal": name} for name in named]:
        signal = find_signal(signals, deviation["signal"])
        found.append(
            {"name": signal.name, "display_name": str(signal), "unit": signal.unit, "value": deviation.get("actual")}
            | {name: deviation.get(name) for name in ("statistic", "expected", "low", "high")}
        )
    return found


def of_case(case: Case | None) -> Fields:
    owner = case and case.owner and str(case.owner)
    return {"case": case and case.pk, "owner": owner, "work_order": case.work_order if case else ""}


def of_episodes(episodes: list[Episode], signals: dict[str, Signal]) -> Fields:
    """The first stands for them all, and `signals` are its asset's."""
    first = episodes[0]
    return of_case(first.triage.case) | {
        "episodes": [episode.pk for episode in episodes],
        "assets": of_assets(episode.asset for episode in episodes),
        "start": instant(min(episode.start for episode in episodes)),
        "end": instant(max(episode.end for episode in episodes)),
        "kind": first.kind,
        "source": first.source,
        "severity": round(first.severity, 1),
        "signals": of_signals(first.deviations, first.signals, signals),
        "reviewer": None,
        "reason": "",
        "note": first.note,
    }


def of_labels(labels: list[Label], signals: dict[str, Signal]) -> Fields:
    """As their reviewer saw them. The first stands for them all; a missed event has no episode and no case."""
    first = labels[0]
    case = of_case(first.episode.triage.case if first.episode else None)
    severity, named = first.evidence.get("severity"), first.episode.signals if first.episode else []
    return case | {
        "episodes": [label.episode_id for label in labels if label.episode_id],
        "assets": of_assets(label.asset for label in labels),
        "start": instant(min(label.start for label in labels)),
        "end": instant(max(label.end for label in labels)),
        "kind": first.kind,
        "source": first.source,
        "severity": severity and round(severity, 1),
        "signals": of_signals(first.evidence.get("deviations", []), named, signals),
        "reviewer": str(first.reviewer),
        "reason": first.reason,
        "note": first.note,
        "work_order": first.work_order or case["work_order"],
    }


def of_summary(summary: Summary) -> Fields:
    listings = ("new", "ongoing", "open_faults", "unwatched", "repaired")
    counts = {name: getattr(summary, name).count for name in listings} | {"spared": summary.spared.total}
    period = {"start": instant(summary.start), "end": instant(summary.end)}
    return period | {"group": summary.group and summary.group.name, "counts": counts, "verdicts": summary.verdicts}
