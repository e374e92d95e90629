from typing import Any

from django import template
from django.utils.html import json_script

from monitoring.models import Episode
from review.evidence.figure import Figure, milliseconds
from review.evidence.similar import similar
from review.evidence.why import why

register = template.Library()


@register.inclusion_tag("evidence/episode.html")
def episode_evidence(episode: Episode) -> dict[str, Any]:
    """All that bears on a verdict. The page includes evidence/assets.html, and calls `Evidence.draw`."""
    figure = Figure.of_episode(episode)
    return {
        "episode": episode,
        "figure": figure,
        "why": why(episode),
        "similar": similar(episode),
        "range": milliseconds(figure.span),
    }


@register.simple_tag
def figure_data(figure: Figure) -> str:
    return json_script(figure.data())
