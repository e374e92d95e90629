from typing import Any

from django import template
from django.utils.html import json_script
from django.utils.text import capfirst

from monitoring.models import Episode
from review import headlines, outlook, wording
from review.rank_reason import rank_reason
from review.similar import similar
from sentinel.pages.case_members import side_by_side
from sentinel.pages.charts.context.subject import Subject
from sentinel.pages.charts.figure import Figure, milliseconds
from sentinel.pages.charts.lanes import Lane

register = template.Library()


@register.inclusion_tag("parts/evidence.html", takes_context=True)
def episode_evidence(context: template.Context, episode: Episode, others: list[Episode]) -> dict[str, Any]:
    """All that bears on a verdict. The page includes parts/figure_head.html, and calls `Evidence.draw`."""
    figure = Figure.of_episode(episode)
    subject = Subject.of(figure)
    return {
        "subject": subject,
        "panels": subject.panels() if subject else [],
        "episode": episode,
        "request": context["request"],
        "here": context["here"],
        "members": side_by_side(episode, others) if others else None,
        "figure": figure,
        "outlook": outlook.of(episode),
        "why": rank_reason(episode),
        "similar": similar(episode),
        "range": milliseconds(figure.span),
    }


@register.simple_tag
def figure_data(figure: Figure) -> str:
    return json_script(figure.data())


register.simple_tag(wording.value_of)


@register.filter
def share(value: float) -> str:
    return "<1%" if value < 0.01 else f"{value:.0%}"


@register.simple_tag
def lane_words(episode: Episode, lane: Lane) -> dict[str, str]:
    """While the episode goes on they quote the present, or add it if the signal has come back."""
    deviation = lane.deviation or {}
    value, expected = wording.reading(deviation, lane.signal.unit)
    if "limit" in deviation:
        return {"value": f"Reached {value}", "expected": expected}
    if deviation.get("now") is None:
        return {"value": value, "expected": expected}
    if headlines.is_back(deviation):
        present = headlines.present(episode, deviation, lane.signal)
        return {"value": value, "expected": expected, "afterwards": f"It {present}"}
    return {"value": capfirst(f"{headlines.latest_value_lead(episode, deviation)} {value}"), "expected": expected}
