from typing import Any

from django import template

from monitoring.models import Asset
from workbench.tuning import drift

register = template.Library()


@register.inclusion_tag("workbench/tuning/drift.html")
def drift_notice(asset: Asset) -> dict[str, Any]:
    return {"asset": asset, "drift": drift.of(asset)}
