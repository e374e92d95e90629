"""Whether an asset's normal seems to have moved. It only ever leads to a notice."""

from typing import Any

from django import template

from monitoring.engine import drift
from monitoring.engine.times import moment
from monitoring.models import Asset
from review.models import Label, Verdict

register = template.Library()


@register.inclusion_tag("workbench/tuning/drift.html")
def drift_notice(asset: Asset) -> dict[str, Any]:
    """Reads only the latest week's scores. Confirmed faults, known events and maintenance are left out."""
    if not asset.monitor:
        return {}
    model = asset.monitor.model
    period = drift.recent(model.scored_until, model.layout.width)
    confirmed = Label.objects.current().filter(asset=asset, verdict=Verdict.CONFIRMED).only("start", "end")
    # A label ends where its reviewer's view did, but the episode that it confirmed may have gone on.
    going_on = asset.episodes.filter(withdrawn=False, triage__verdict=Verdict.CONFIRMED).only("start", "end", "asset")
    known = [
        row.span
        for rows in (confirmed, going_on, asset.events.all(), asset.maintenance.all())
        for row in rows.filter(end__gt=moment(period.start))
    ]
    return {"asset": asset, "drift": drift.detect(model.scores(*period), period, known)}
