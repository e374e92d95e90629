"""Times, durations, numbers and deviations, written the same way in pages, messages and commands."""

import math
from datetime import datetime, timedelta
from typing import Any

from django.utils import timezone

from monitoring.engine.times import DAY, HOUR, MINUTE, SECOND, Span, micros, moment
from monitoring.models import Signal

NOTHING = "–"


def local(time: datetime | int) -> datetime:
    return timezone.localtime(time if isinstance(time, datetime) else moment(time))


def when(time: datetime | int | None, seconds: bool = False) -> str:
    """“14 Aug 2016, 15:13” in the user's zone. The engine's microseconds will do for a datetime."""
    if not isinstance(time, datetime | int):
        return NOTHING
    time = local(time)
    return f"{time.day} {time:%b %Y, %H:%M}" + (f":{time:%S}" if seconds else "")


def until(start: datetime | int, end: datetime | int) -> str:
    """“14 Aug 2016, 15:13–16:20”. A short span shows its seconds."""
    start, end = local(start), local(end)
    seconds = bool(start.second or end.second) and micros(end) - micros(start) < 10 * MINUTE
    first, last = when(start, seconds), when(end, seconds)
    if start.utcoffset() != end.utcoffset():
        first, last = f"{first} {start:%Z}", f"{last} {end:%Z}"
    return f"{first}–{last.partition(', ')[2]}" if start.date() == end.date() else f"{first} – {last}"


def duration(length: timedelta | Span | int | None) -> str:
    """“3 h 20 min”: at most two units."""
    length = length.end - length.start if isinstance(length, Span) else length
    if not isinstance(length, timedelta | int):
        return NOTHING
    length = micros(length) if isinstance(length, timedelta) else length
    for unit, name, part, part_name in (
        (DAY, "d", HOUR, "h"),
        (HOUR, "h", MINUTE, "min"),
        (MINUTE, "min", SECOND, "s"),
    ):
        if length >= (2 * DAY if unit == DAY else unit):
            whole, rest = length // unit, length % unit // part
            return f"{whole:,} {name}" + (f" {rest} {part_name}" if rest and (whole < 10 or unit == HOUR) else "")
    return f"{length / SECOND:.2g} s"


def ago(time: datetime | None) -> str:
    if not time:
        return "never"
    passed = timezone.now() - time
    if abs(passed) < timedelta(seconds=10):
        return "just now"
    length = " ".join(duration(abs(passed)).split()[:2])
    return f"{length} ago" if passed > timedelta() else f"in {length}"


def number(value: float | None, digits: int = 3) -> str:
    """About three significant digits, and no exponent at everyday sizes."""
    if not isinstance(value, int | float) or not math.isfinite(value):
        return NOTHING
    if value and not 1e-5 <= abs(value) < 1e12:
        return f"{value:.{digits}g}".replace("-", "−")
    text = f"{value + 0:,.{max(0, digits - 1 - math.floor(math.log10(abs(value) or 1)))}f}"
    return (text.rstrip("0").rstrip(".") if "." in text else text).replace("-", "−")


def percent(share: float | None) -> str:
    """Only all is 100%, and only nothing is 0%."""
    if not isinstance(share, int | float) or not math.isfinite(share):
        return NOTHING
    if 0 < share < 0.001:
        return "<0.1%"
    return f"{min(share, 0.999):.1%}" if 0 < share < 0.1 or 0.99 < share < 1 else f"{share:.0%}"


def amount(value: float, unit: str = "", beside: float | None = None, digits: int = 3) -> str:
    """“103 °C”, with more digits where it would look like a value that it stands `beside`."""
    while beside is not None and beside != value and digits < 9 and number(value, digits) == number(beside, digits):
        digits += 1
    return f"{number(value, digits)} {unit}".strip()


def worded_as(statistic: str, value: float) -> str:
    """A digital signal that has gone well beyond 0 or 1, as a mode may, has a mean and no time on."""
    return "mean" if statistic == "on" and not -0.5 < value < 1.5 else statistic


def value_of(statistic: str, value: float, unit: str = "", digits: int = 3) -> str:
    """One figure, short enough for a table: “76 °C”, “on”, “on 40%”."""
    if worded_as(statistic, value) == "on":
        return "on" if value >= 1 else "off" if value <= 0 else f"on {percent(value)}"
    return amount(value, unit if statistic != "changes" else "", digits=digits)


def reading(deviation: dict[str, Any], unit: str = "") -> tuple[str, str]:
    """“76 °C” and “expected 61–70”, with as many digits as it takes to tell the three numbers apart."""
    if (limit := deviation.get("limit")) is not None:
        side = "above" if deviation["side"] == "high" else "below"
        return amount(deviation["actual"], unit, limit), f"{side} its limit of {amount(limit, unit, digits=9)}"
    values = [deviation[name] for name in ("actual", "low", "high")]
    statistic = worded_as(deviation["statistic"], values[0])
    if statistic in ("spread", "changes", "on"):
        values = [max(value, 0) for value in values]
    if statistic == "on":
        values, unit = [100 * min(value, 1) for value in values], ""
    largest = max(map(abs, values)) or 1
    beyond = max(values[0] - values[2], values[1] - values[0])
    detail = max(values[2] - values[1], beyond / 20, largest / 1e6) if values[2] > values[1] else largest / 10
    decimals = 0 if statistic in ("on", "changes") else -math.floor(math.log10(detail / 3))
    if beyond > 0:  # never round a value into the range that it left
        decimals = max(decimals, min(-math.floor(math.log10(beyond)), decimals + 2))
    decimals = min(decimals + 1, 0) if decimals < 0 else decimals
    actual, low, high = (number(round(value, decimals) + 0.0, 9) for value in values)
    expected = low if low == high else f"{low} to {high}" if "−" in low else f"{low}–{high}"
    value = f"{actual} {unit}".strip()
    words = {
        "spread": f"varying by {value}",
        # Only models of release 0.1.0 have a slope.
        "slope": f"moving {'+' if values[0] > 0 else ''}{value} a window",
        "rate": f"counting {value} an hour",
        "direction": f"{actual}°",
        "on": f"on {actual}% of the time",
        "changes": f"switching {actual} time{'' if actual == '1' else 's'} a window",
    }
    return words.get(statistic, value), f"expected {expected}{'%' if statistic == 'on' else ''}"


def onset_of(deviation: dict[str, Any]) -> str:
    """“February”: when a trend began, no more exactly than its age warrants."""
    since, days = local(deviation["since"]), (deviation["at"] - deviation["since"]) / DAY
    return f"{since.day} {since:%B}" if days < 60 else f"{since:%B}" if days < 300 else f"{since:%B %Y}"


def monthly_change(deviation: dict[str, Any]) -> float:
    """Of a trend. It is 0 for one that is too short to tell, or a step that has held."""
    monthly, days = 30 * (deviation["per_day"] or 0), (deviation["at"] - deviation["since"]) / DAY
    offset = deviation["actual"] - deviation["expected"]
    return 0 if days < 14 or abs(monthly) * days / 30 < abs(offset) / 4 else monthly


def offset_of(deviation: dict[str, Any], change: float, unit: str) -> str:
    """A change in a deviation's statistic."""
    return f"{number(100 * change, 2)}%" if deviation["statistic"] == "on" else amount(change, unit, digits=2)


def drift(deviation: dict[str, Any], unit: str = "") -> str:
    """“+30 °C since February, rising 4 °C a month”, of a trend's deviation."""
    offset, monthly = deviation["actual"] - deviation["expected"], monthly_change(deviation)
    text = f"{'+' if offset > 0 else ''}{offset_of(deviation, offset, unit)} since {onset_of(deviation)}"
    pace = f", {'rising' if monthly > 0 else 'falling'} {offset_of(deviation, abs(monthly), unit)} a month"
    return text + pace if monthly else text


def phrase(deviation: dict[str, Any], signal: Signal | None = None) -> str:
    """“Oil temperature 76 °C, expected 61–70”. Without its Signal, a deviation has no display name or unit."""
    signal = signal or Signal(name=deviation["signal"])
    apart = signal.unit and not any(map(str.isdigit, str(signal)[-2:]))  # or the value would look like part of the name
    words = drift(deviation, signal.unit) if deviation.get("since") else ", ".join(reading(deviation, signal.unit))
    return f"{signal}{'' if apart else ':'} {words}"
