"""A review capacity, which is kept as episodes a day, in the words that people give it in."""

from math import isclose

from monitoring.engine.settings import Target
from review.wording import number

DAYS_IN = {"hour": 1 / 24, "day": 1, "week": 7, "month": 30, "year": 365}


def in_words(per_day: float) -> str:
    """By the shortest period that makes it a plain number: 3 a week, not 0.429 a day."""
    for period in ("day", "week", "month", "year"):
        amount = per_day * DAYS_IN[period]
        if (plain := round(amount, 2)) >= 1 and isclose(amount, plain):
            return f"{plain:g} a {period}"
    return f"{number(per_day, 4)} a day"


def target_in_words(target: Target) -> str:
    return in_words(target.amount) if target.kind == "capacity" else f"percentile {target.amount:g}"
