"""Whether a fault's signals came back after its repair."""

from typing import Any, NamedTuple

import numpy as np

from monitoring import signals
from monitoring.engine.episodes import EpisodeKind
from monitoring.engine.features import Feature
from monitoring.engine.frame import Frame
from monitoring.engine.limits import Limit, Side
from monitoring.engine.outlook import daily_extremes
from monitoring.engine.times import DAY, micros
from monitoring.engine.windows import WindowState
from monitoring.models import Asset, Signal
from monitoring.storage import holdings
from review.follow_up import ConfirmedCase
from review.models import Verdict

SIGNALS = 3  # of each asset's worst confirmed episode
LEAST_WINDOWS = 6


class Recovery(NamedTuple):
    asset: Asset
    signal: Signal
    during: dict[str, Any]  # its deviation in the fault
    now: float | None  # over the last day since the repair, its median or for a limit its extreme; None until known
    back: bool


def windows_since(asset: Asset, repaired_at: int) -> Frame:
    if not asset.monitor:
        return Frame()
    model = asset.monitor.model
    after = max(repaired_at, model.scored_until - max(DAY, 4 * LEAST_WINDOWS * model.layout.width))
    windows = model.windows(after, model.scored_until, ["state", "values", "expected", "offsets"])
    return windows.take(windows["state"] == WindowState.SCORED) if len(windows) else windows


def of_signal(asset: Asset, signal: Signal, deviation: dict[str, Any], windows: Frame) -> Recovery:
    """Back means nearer to what is expected than to the fault's departure from it.

    While the signal trends, what is expected has followed it, so what was expected in the fault stands in.
    """
    features = asset.monitor.model.layout.features if asset.monitor else ()
    if len(windows) and (feature := Feature(signal.name, deviation["statistic"])) in features:
        column = features.index(feature)
        own = windows.take(np.isfinite(windows["values"][:, column]))
        if len(own) >= LEAST_WINDOWS:
            values, trending = own["values"][:, column], "offsets" in own.columns and own["offsets"][:, column].any()
            departure = np.median(values - (deviation["expected"] if trending else own["expected"][:, column]))
            back = abs(departure) < abs(departure - (deviation["actual"] - deviation["expected"]))
            return Recovery(asset, signal, deviation, float(np.median(values)), bool(back))
    return Recovery(asset, signal, deviation, None, False)


def of_limit(asset: Asset, signal: Signal, deviation: dict[str, Any], repaired_at: int) -> Recovery:
    """Back means that no reading of the last day has passed the limit. It needs no model."""
    limit = Limit(signal.spec, Side(deviation["side"]), deviation["limit"], 0)
    until = micros(asset.last_reading_at) if asset.last_reading_at else repaired_at
    after = max(repaired_at, until - DAY)
    days = daily_extremes(holdings.history(asset, after, until, [signal.name]), [limit], after, until)[limit.name]
    furthest = max((value for _, value in days), key=limit.excess, default=None)
    return Recovery(asset, signal, deviation, furthest, furthest is not None and limit.excess(furthest) <= 0)


def of(fault: ConfirmedCase) -> list[Recovery]:
    """Empty until it is marked repaired."""
    if not fault.case.repaired_at:
        return []
    confirmed = sorted((row for row in fault.members if row.verdict == Verdict.CONFIRMED), key=lambda row: row.severity)
    found = []
    for asset, episode in {row.episode.asset: row.episode for row in confirmed}.items():
        named, repaired_at = signals.named(asset, episode.top_signals), micros(fault.case.repaired_at)
        if episode.kind == EpisodeKind.LIMIT:
            found += [of_limit(asset, named[each["signal"]], each, repaired_at) for each in episode.deviations]
        else:
            windows = windows_since(asset, repaired_at)
            found += [of_signal(asset, named[each["signal"]], each, windows) for each in episode.deviations[:SIGNALS]]
    return found
