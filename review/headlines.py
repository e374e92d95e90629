"""What the machine did in an episode, in one sentence, for its page, its case, the queue and notifications."""

import math
import re
from typing import Any, NamedTuple

from monitoring.engine.episodes import Ending
from monitoring.engine.times import micros
from monitoring.models import Episode, Signal
from monitoring.signals import find_signal
from review.wording import amount, local, monthly_change, offset_of, onset_of, reading, value_of, worded_as


class Verbs(NamedTuple):
    """Each as a pair: downward, upward."""

    sudden: tuple[str, str]
    gradual: tuple[str, str]
    state: tuple[str, str]


PLAIN = ("mean", "last", "reading")  # the statistics that read as a plain value
LEVEL = Verbs(("dropped", "jumped"), ("began to fall", "began to rise"), ("low", "high"))
SWITCHED, TURNED = ("switched less often", "switched more often"), ("turned", "turned")
VERBS = {
    "spread": Verbs(("went flat", "became unsteady"), ("began to flatten", "grew unsteady"), ("flat", "unsteady")),
    "on": Verbs(("went off", "came on"), ("went off", "came on"), ("off", "on")),
    "changes": Verbs(SWITCHED, SWITCHED, ("switching seldom", "switching often")),
    "direction": Verbs(TURNED, TURNED, ("off its usual direction", "off its usual direction")),
    "rate": Verbs(("slowed down", "sped up"), ("began to slow down", "began to speed up"), ("slow", "fast")),
}
MULTIPLES = {0.5: "halved", 2: "doubled", 3: "tripled", 4: "quadrupled"}
COMPANION_SHARE = 0.25  # from which a signal that moved is named beside a top one that did not
ROUGHLY = 0.12  # by which a multiple may be off
NO_TRUE_ZERO = re.compile(r"temp|°|℃|℉|\bdeg|\bph\b|\bdb|\b[cf]$", re.IGNORECASE)  # 60 °C is not twice 30 °C
TREND_SUBJECTS = {
    "spread": "The variation of {}",
    "on": "The time on of {}",
    "changes": "The switching of {}",
    "rate": "The rate of {}",
}


def headline(episode: Episode, signals: dict[str, Signal]) -> str:
    """“Vibration tripled at 04:10 and is still rising: now 7.9 mm/s, expected 1.9–2.3”."""
    if not episode.deviations:
        return of_outside_alert(episode, signals)
    top, *others = (each | {"statistic": worded_as(each["statistic"], each["actual"])} for each in episode.deviations)
    if "limit" in top:
        return of_limit(episode, top, signal_of(top, signals))
    if top.get("since"):
        return of_trend(episode, top, signal_of(top, signals))
    return of_anomaly(episode, top, others, signals)


def signal_of(deviation: dict[str, Any], signals: dict[str, Signal]) -> Signal:
    return find_signal(signals, deviation["signal"])


def is_live(episode: Episode) -> bool:
    """Only a live feed has a present. A file's readings have ended, and so have those of a silent feed."""
    return episode.signal_state == Ending.ONGOING and episode.asset.fed_at is not None and not episode.withdrawn


def tense(episode: Episode) -> str:
    return "is" if is_live(episode) else "was"


def latest_value_lead(episode: Episode, top: dict[str, Any]) -> str:
    """What stands before its latest value."""
    return "now" if is_live(episode) else "last at" if top["statistic"] in PLAIN else "last"


def time_in(episode: Episode, time: int, preposition: str = "at") -> str:
    """“at 04:10”, with the day if the episode reaches into another."""
    then = local(time)
    day = "" if then.date() == local(episode.end).date() else f" on {then.day} {then:%b}"
    return f"{preposition} {then:%H:%M}{day}"


def multiple(top: dict[str, Any], level: float, signal: Signal) -> str:
    """“tripled”, where that is true and means something."""
    before = top["movement"]["before"]
    if top["statistic"] != "mean" or NO_TRUE_ZERO.search(f"{signal} {signal.unit}") or min(top["low"], before) <= 0:
        return ""
    ratios = level / before, level / top["expected"]
    return next((word for times, word in MULTIPLES.items() if all(abs(r / times - 1) < ROUGHLY for r in ratios)), "")


def is_upward(top: dict[str, Any]) -> bool:
    return bool(top["actual"] > top["expected"])


def is_back(top: dict[str, Any]) -> bool:
    return (top.get("movement") or {}).get("course") == "back"


def state_of(top: dict[str, Any]) -> str:
    return VERBS.get(top["statistic"], LEVEL).state[is_upward(top)]


def figures(top: dict[str, Any], signal: Signal, lead: str = ":") -> str:
    """“: 76 °C, expected 61–70”. A switch that stood the wrong way throughout needs no percentages."""
    if top["statistic"] == "on" and abs(top["actual"] - top["expected"]) > 0.9:
        return f", expected {'off' if is_upward(top) else 'on'}"
    value, expected = reading(top, signal.unit)
    if top.get("since") and is_slight(top):  # a trend is real though one window's range may be wide enough to hold it
        expected = f"expected about {value_of(top['statistic'], top['expected'])}"
    return f"{lead} {value}, {expected}"


def beginning(episode: Episode, top: dict[str, Any], signal: Signal) -> str:
    """“tripled at 04:10”. A signal is said to have moved only if it left its earlier level."""
    moved, verbs = top.get("movement"), VERBS.get(top["statistic"], LEVEL)
    if not moved or not has_moved(top):
        return f"was {state_of(top)} {time_in(episode, moved['began'] if moved else micros(episode.start), 'from')}"
    if moved["onset"] is None:
        return f"{verbs.gradual[is_upward(top)]} {time_in(episode, moved['began'])}"
    return f"{multiple(top, moved['onset'], signal) or verbs.sudden[is_upward(top)]} {time_in(episode, moved['began'])}"


def past(episode: Episode, top: dict[str, Any], signal: Signal) -> str:
    """“dropped to 460 at 07:22, expected 744–754”."""
    moved, (value, expected) = top.get("movement"), reading(top, signal.unit)
    if top["statistic"] not in PLAIN:
        return beginning(episode, top, signal) + figures(top, signal, ",")
    if not moved or moved["onset"] is None:
        return f"{beginning(episode, top, signal)} and ran at {value}, {expected}"
    verb = multiple(top, top["actual"], signal) or LEVEL.sudden[is_upward(top)]
    return f"{verb} to {value} {time_in(episode, moved['began'])}, {expected}"


def present(episode: Episode, top: dict[str, Any], signal: Signal) -> str:
    """“is still rising: now 7.9 mm/s, expected 1.9–2.3”."""
    course, plain = (top.get("movement") or {}).get("course"), top["statistic"] in PLAIN
    if course == "back":
        value = reading(top | {"actual": top["now"]}, signal.unit)[0]
        return f"{tense(episode)} back {f'at {value}' if plain else 'to normal'}"
    if plain and course in ("rising", "falling"):
        how = f"still {course}" if (course == "rising") == is_upward(top) else f"{course} again"
    else:
        how = f"still {state_of(top)}"
    return f"{tense(episode)} {how}{figures(top, signal, f': {latest_value_lead(episode, top)}')}"


def has_moved(top: dict[str, Any]) -> bool:
    return (top.get("movement") or {}).get("before") is not None


def is_slight(top: dict[str, Any]) -> bool:
    """Whether it kept within its range, or within what that could ever have been."""
    least = 0 if top["statistic"] in ("on", "spread", "changes") else -math.inf
    most = 1 if top["statistic"] == "on" else math.inf
    return bool(min(top["low"], most) <= top["actual"] <= max(top["high"], least))


def of_anomaly(episode: Episode, top: dict[str, Any], others: list[dict[str, Any]], signals: dict[str, Signal]) -> str:
    """A second signal is told of if it is the one that moved, or the one that is still out of range."""
    signal = signal_of(top, signals)
    if is_slight(top) and not has_moved(top):
        since = time_in(episode, micros(episode.start), "from")
        return f"{signal} was slightly unusual {since}, but within its range{figures(top, signal)}"
    if top.get("now") is None:
        text = f"{signal} {past(episode, top, signal)}"
    else:
        text = f"{signal} {beginning(episode, top, signal)} and {present(episode, top, signal)}"
    for other in others:
        signal = signal_of(other, signals)
        if top.get("now") is not None and is_back(top) and not is_back(other):
            return f"{text}; {signal} {present(episode, other, signal)}"
        if has_moved(other) and not has_moved(top) and other["share"] >= COMPANION_SHARE:
            return f"{text}; {signal} {beginning(episode, other, signal)}"
    return text


def of_trend(episode: Episode, top: dict[str, Any], signal: Signal) -> str:
    subject = TREND_SUBJECTS.get(top["statistic"], "{}").format(signal)
    offset, monthly, is_ = top["actual"] - top["expected"], monthly_change(top), tense(episode)
    size = offset_of(top, abs(offset), signal.unit)
    if top["statistic"] == "direction":
        return f"{subject} has turned since {onset_of(top)}{figures(top, signal)}"
    if episode.ending == Ending.RECOVERED:
        return f"{subject} ran up to {size} {'high' if offset > 0 else 'low'} from {onset_of(top)} and came back"
    deed = f"has {'risen' if offset > 0 else 'fallen'} {size} since {onset_of(top)}"
    if episode.ending != Ending.ONGOING:
        return f"{subject} {deed.replace('has', 'had', 1)}{figures(top, signal)}"
    if monthly:
        pace = f"{'rising' if monthly > 0 else 'falling'} {offset_of(top, abs(monthly), signal.unit)} a month"
        deed += f" and {is_} still {pace}" if monthly * offset > 0 else f" and {is_} {pace}"
    return f"{subject} {deed}{figures(top, signal, f': {latest_value_lead(episode, top)}')}"


def of_limit(episode: Episode, top: dict[str, Any], signal: Signal) -> str:
    high, is_ = top["side"] == "high", tense(episode)
    limit, furthest = amount(top["limit"], signal.unit, digits=9), amount(top["actual"], signal.unit, top["limit"])
    deed = f"{signal} {'passed' if high else 'fell below'} its limit of {limit}"
    deed += f" {time_in(episode, micros(episode.raised_at))}"
    if episode.ending != Ending.ONGOING or (latest := top.get("now")) is None:
        return f"{deed} and reached {furthest}"
    value = f"{latest_value_lead(episode, top)} {amount(latest, signal.unit, top['limit'])}"
    if latest > top["limit"] if high else latest < top["limit"]:
        return f"{deed} and {is_} still {'above' if high else 'below'} it: {value}"
    return f"{deed} and reached {furthest}: {value}"


def of_outside_alert(episode: Episode, signals: dict[str, Signal]) -> str:
    """In the words of the system that raised it."""
    if not episode.source:
        return "The readings were unusual, though no one signal stood out"
    if note := episode.note.partition("\n")[0][:120]:
        return f"{episode.source}: {note}"
    named = ", ".join(str(signals.get(name, name)) for name in episode.top_signals)
    return f"{episode.source} raised an alert" + (f" on {named}" if named else "")
